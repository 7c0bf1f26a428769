/*
 * Runs a queue inside your own libuv loop. Make these calls on the loop's thread.
 *
 * A fixed number of handles serves all the queue's timers, which run after that iteration's I/O.
 * The loop stays alive exactly while a timer that is not background is pending.
 */
#ifndef TICKWHEEL_UV_H
#define TICKWHEEL_UV_H

#include <stdbool.h>

#include <tickwheel/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only declared, because <uv.h> is not plain C11. */
struct uv_handle_s;
struct uv_loop_s;

typedef struct tw_uv tw_uv;

/*
 * Attaches a queue to a loop. Returns 0, -EBUSY if the queue is attached or watched already,
 * -EINVAL on the manual clock, -ENOMEM, or -EMFILE if descriptors are short.
 */
TW_API int tw_uv_attach(tw_uv **adapter, struct uv_loop_s *loop, tw_queue *queue);

/*
 * Detaches the queue, whose timers stay pending, even in mid-pass; accepts NULL. Always call it
 * before tw_queue_free(), and let uv_run() finish closing the handles. A uv_walk() that calls
 * uv_close(handle, NULL) on every open handle is safe before or after. Only such a walk lets
 * uv_loop_close() succeed before the detach, which is then still safe.
 */
TW_API void tw_uv_detach(tw_uv *adapter);

/* True for an adapter's or a manager's handles. A walker must not free them; `data` is NULL. */
TW_API bool tw_uv_owns(const struct uv_handle_s *handle);

#ifdef __cplusplus
}
#endif

#endif
