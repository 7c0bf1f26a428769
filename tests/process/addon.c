/* An addon that attaches to its host's loop, and leaves just before the host unloads it. */
#include "addon.h"

#include <tickwheel/manager.h>
#include <tickwheel/uv.h>

static tw_queue *queue;
static tw_uv *adapter;
static tw_manager *manager;

static bool join(uv_loop_t *loop)
{
    return tw_queue_new(&queue, NULL) == 0 && tw_uv_attach(&adapter, loop, queue) == 0 &&
           tw_manager_attach(&manager, loop, NULL) == 0;
}

static void leave(void)
{
    tw_uv_detach(adapter);
    tw_queue_free(queue);
    tw_manager_free(manager);
}

const addon_calls addon = {.join = join, .leave = leave};
