/*
 * Runs a queue inside your own libuv loop. Link with -ltickwheel-uv -ltickwheel -luv.
 *
 * Use the adapter, the queue and its timers only on the loop's thread. For timers that other
 * threads start, see tw_manager_attach().
 *
 * Timers run after their iteration's I/O. The loop stays alive exactly while a timer that is not
 * background is pending. The queue may also wake the loop for internal moves, so UV_RUN_ONCE may
 * return with no timer fired. A fixed number of handles serves all the timers, so uv_walk() does
 * not show them; tw_queue_each() does.
 *
 * A host that polls uv_backend_fd() must heed uv_backend_timeout(), as for libuv's own timers.
 *
 * A forked child may keep the timers by running the loop, after uv_loop_fork() if the parent goes
 * on using it too. It may instead detach and free the queue. Neither disturbs the parent's timers.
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
 * Attaches a queue to a loop. On Linux the adapter has a descriptor of its own, and does not use
 * tw_queue_fd(). Returns 0, -EBUSY if the queue is attached or watched already, -EINVAL for NULL or
 * on the manual clock, -ENOMEM, -EMFILE or -ENFILE if descriptors are short, or the error with
 * which a sandbox refuses a timerfd.
 */
TW_API int tw_uv_attach(tw_uv **adapter, struct uv_loop_s *loop, tw_queue *queue);

/*
 * Detaches the queue, whose timers stay pending, and frees the adapter; accepts NULL. From a
 * timer's callback it also ends the pass. It may come before or after tw_queue_free(). The handles
 * need the loop in order to close, so call uv_run() again before uv_loop_close().
 *
 * A uv_walk() that calls uv_close(handle, NULL) on every open handle is safe before or after. Only
 * such a walk lets uv_loop_close() succeed before the detach, which is then still safe. A walker's
 * close callback that detaches must not use our handle afterwards.
 */
TW_API void tw_uv_detach(tw_uv *adapter);

/* True for an adapter's or a manager's handles. A walker must not free them; `data` is NULL. */
TW_API bool tw_uv_owns(const struct uv_handle_s *handle);

#ifdef __cplusplus
}
#endif

#endif
