/* What the addon exports, under the name "addon". */
#ifndef TICKWHEEL_TESTS_PROCESS_ADDON_H
#define TICKWHEEL_TESTS_PROCESS_ADDON_H

#include <stdbool.h>

#include <uv.h>

typedef struct {
    bool (*join)(uv_loop_t *loop);
    void (*leave)(void);
} addon_calls;

#endif
