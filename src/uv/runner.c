#include "runner.h"

#include <tickwheel/uv.h>

#include "../os/clock.h"
#include "../os/libuv.h"
#include "../os/thread.h"

static tw__runner *runner_of(void *handle)
{
    static const size_t offsets[UV_HANDLE_TYPE_MAX] = {[UV_POLL] = offsetof(tw__runner, poll),
                                                       [UV_ASYNC] = offsetof(tw__runner, async),
                                                       [UV_TIMER] = offsetof(tw__runner, countdown),
                                                       [UV_PREPARE] =
                                                           offsetof(tw__runner, before_io),
                                                       [UV_CHECK] = offsetof(tw__runner, after_io)};

    return (void *)((char *)handle - offsets[uv_handle_get_type(handle)]);
}

static bool is_open(const void *handle)
{
    return !uv_is_closing(handle);
}

static bool is_in_forked_child(const tw__runner *runner)
{
    return runner->fork_count != tw__fork_count();
}

/* A forked child shares the timerfd, and would silence its parent by setting it. */
static bool uses_timerfd(const tw__runner *runner)
{
    return runner->fd >= 0 && !runner->fd_refused && !is_in_forked_child(runner);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    runner_of(poll)->has_rung = true;
}

/*
 * libuv may wait for I/O after its timers, so the runner rings again just before that. A timer that
 * restarted itself with 0 here would hang libuv 1.44. The restart with 1 is for a host that sleeps
 * between iterations.
 */
static void on_countdown_over(uv_timer_t *countdown)
{
    runner_of(countdown)->has_rung = true;
    uv_timer_start(countdown, on_countdown_over, 1, 0);
}

/* Timers may still be used after a walker has closed the handles, and even the loop. */
void tw__runner_ring(tw__runner *runner)
{
    runner->has_rung = true;
    if (is_open(&runner->countdown))
        uv_timer_start(&runner->countdown, on_countdown_over, 0, 0);
}

static void stop_countdown(tw__runner *runner)
{
    runner->has_rung = false;
    if (uv_is_active((uv_handle_t *)&runner->countdown))
        uv_timer_stop(&runner->countdown);
}

static void start_countdown(tw__runner *runner, tw_ns time)
{
    /* A timerfd that cannot be set may stay readable for ever. It is not closed before its poll. */
    if (runner->fd_refused && uv_is_active((uv_handle_t *)&runner->poll))
        uv_poll_stop(&runner->poll);
    if (time == TW_NEVER || !is_open(&runner->countdown))
        return;

    const int ms = tw__sleep_ms(runner->clock, tw_ns_sub(time, tw__clock_read(runner->clock)));

    if (ms > 0)
        uv_timer_start(&runner->countdown, on_countdown_over, (uint64_t)ms, 0);
    else
        tw__runner_ring(runner);
}

static void on_time_sent(uv_async_t *async)
{
    tw__runner *const runner = runner_of(async);

    /* On Windows libuv has just cleared its flag with a plain store, which a plain read could
     * overtake. A setter would then find the flag set and send nothing, and its time be missed. */
    start_countdown(runner, atomic_fetch_add(&runner->time, 0));
}

static void send_time(tw__runner *runner)
{
    const int cancellation = tw__thread_defer_cancellation();

    /* uv_async_send() gives up on an unfenced read of its own flag. The exchange is the fence that
     * keeps it from doing so while the loop can still read the old time. */
    atomic_exchange(&runner->is_sending, true);
    if (is_open(&runner->async))
        uv_async_send(&runner->async);
    runner->is_sending = false;
    tw__thread_restore_cancellation(cancellation);
}

void tw__runner_set(tw_ns time, void *context)
{
    tw__runner *const runner = context;

    runner->time = time;
    if (!runner->owner->is_for_worker)
        stop_countdown(runner);

    if (uses_timerfd(runner)) {
        if (tw__timerfd_set(runner->fd, runner->clock, time) == 0)
            return;
        runner->fd_refused = true;
    }
    if (runner->owner->is_for_worker)
        send_time(runner);
    else
        start_countdown(runner, time);
}

void tw__runner_stop(tw__runner *runner)
{
    runner->time = TW_NEVER;
    stop_countdown(runner);
    if (uses_timerfd(runner) && tw__timerfd_stop(runner->fd) != 0) {
        runner->fd_refused = true;
        start_countdown(runner, TW_NEVER);
    }
}

static void replace_parents_timerfd(tw__runner *runner)
{
    tw__lock_descriptors();
    runner->fd_refused = tw__timerfd_replace(runner->fd, runner->clock) != 0;
    tw__unlock_descriptors();
    runner->fork_count = tw__fork_count();

    /* A daemon may go on with the epoll set that it inherited, which knows only the old timerfd.
     * A child that can get no new one counts down instead. */
    if (!runner->fd_refused && is_open(&runner->poll))
        uv_poll_start(&runner->poll, UV_READABLE, on_readable);
    tw__runner_set(runner->time, runner);
}

static void on_before_io(uv_prepare_t *before_io)
{
    tw__runner *const runner = runner_of(before_io);

    if (!runner->owner->is_for_worker && runner->fd >= 0 && is_in_forked_child(runner))
        replace_parents_timerfd(runner);
    if (runner->owner->before_io != NULL)
        runner->owner->before_io(runner);
    if (runner->has_rung)
        tw__runner_ring(runner);
}

/* A countdown that ends during the I/O would otherwise not ring until the next iteration. */
static bool countdown_is_over(const tw__runner *runner)
{
    return uv_is_active((const uv_handle_t *)&runner->countdown) &&
           runner->time <= tw__clock_read(runner->clock);
}

static void on_after_io(uv_check_t *after_io)
{
    tw__runner *const runner = runner_of(after_io);
    const bool has_rung = runner->has_rung || countdown_is_over(runner);

    if (has_rung)
        stop_countdown(runner);
    runner->owner->after_io(runner, has_rung);
}

int tw__runner_init(tw__runner *runner, const tw__runner_owner *owner, tw_clock clock)
{
    *runner = (tw__runner){.owner = owner, .clock = clock, .time = TW_NEVER};
    tw__watch_forks();
    runner->fork_count = tw__fork_count();

    tw__lock_descriptors();
    const int fd = tw__timerfd_open(clock);

    tw__unlock_descriptors();
    runner->fd = fd >= 0 ? fd : -1;
    return fd >= 0 || fd == -ENOTSUP ? 0 : fd;
}

static void add_handle(tw__runner *runner, void *handle)
{
    uv_handle_set_data(handle, NULL);
    uv_unref(handle);
    runner->handles[runner->handle_count++] = handle;
}

int tw__runner_open(tw__runner *runner, uv_loop_t *loop)
{
    runner->loop = loop;
    if (runner->fd >= 0) {
        const int error = uv_poll_init(loop, &runner->poll, runner->fd);

        if (error != 0)
            return tw__from_uv_error(error);
        uv_poll_start(&runner->poll, UV_READABLE, on_readable);
        add_handle(runner, &runner->poll);
    }
    if (runner->owner->is_for_worker) {
        const int error = uv_async_init(loop, &runner->async, on_time_sent);

        if (error != 0)
            return tw__from_uv_error(error);
        add_handle(runner, &runner->async);
    }

    /* The countdown is started only to get the callback that marks it as ours. */
    uv_timer_init(loop, &runner->countdown);
    uv_timer_start(&runner->countdown, on_countdown_over, 0, 0);
    uv_timer_stop(&runner->countdown);
    add_handle(runner, &runner->countdown);
    uv_prepare_init(loop, &runner->before_io);
    uv_prepare_start(&runner->before_io, on_before_io);
    add_handle(runner, &runner->before_io);
    uv_check_init(loop, &runner->after_io);
    uv_check_start(&runner->after_io, on_after_io);
    add_handle(runner, &runner->after_io);
    return 0;
}

void tw__runner_keep_loop_alive(tw__runner *runner, bool alive)
{
    if (alive)
        uv_ref((uv_handle_t *)&runner->after_io);
    else
        uv_unref((uv_handle_t *)&runner->after_io);
}

/*
 * libuv has no call that returns a handle's callback, but the fields are part of its ABI. It keeps
 * each through a stop and a close.
 */
bool tw_uv_owns(const uv_handle_t *handle)
{
    switch (handle->type) {
    case UV_ASYNC:
        return ((const uv_async_t *)handle)->async_cb == on_time_sent;
    case UV_CHECK:
        return ((const uv_check_t *)handle)->check_cb == on_after_io;
    case UV_POLL:
        return ((const uv_poll_t *)handle)->poll_cb == on_readable;
    case UV_PREPARE:
        return ((const uv_prepare_t *)handle)->prepare_cb == on_before_io;
    case UV_TIMER:
        return ((const uv_timer_t *)handle)->timer_cb == on_countdown_over;
    default:
        return false;
    }
}

static void note_queue_timers(uv_handle_t *handle, void *found)
{
    if (handle->type == UV_CHECK && tw_uv_owns(handle) && !runner_of(handle)->owner->is_for_worker)
        *(bool *)found |= uv_is_active(handle) && uv_has_ref(handle);
}

bool tw__loop_has_queue_timers(uv_loop_t *loop)
{
    bool found = false;

    uv_walk(loop, note_queue_timers, &found);
    return found;
}

bool tw__runner_was_walked(const tw__runner *runner)
{
    for (size_t i = 0; i < runner->handle_count; i++) {
        if (!is_open(runner->handles[i]))
            return true;
    }
    return false;
}

/*
 * uv_is_closing() does not tell "closing" from "closed", and nothing else in libuv's interface
 * does. This is its UV_HANDLE_CLOSED, which it sets when it is done with a handle. The tests of
 * hosts fail if a libuv gives the bit another meaning.
 */
enum { HANDLE_HAS_CLOSED = 2 };

static bool has_closed(const uv_handle_t *handle)
{
    return (handle->flags & HANDLE_HAS_CLOSED) != 0;
}

static bool have_all_closed(const tw__runner *runner)
{
    for (size_t i = 0; i < runner->handle_count; i++) {
        if (!has_closed(runner->handles[i]))
            return false;
    }
    return true;
}

static void count_close(tw__runner *runner)
{
    if (--runner->closes_awaited == 0)
        runner->on_closed(runner);
}

static void on_handle_closed(uv_handle_t *handle)
{
    count_close(runner_of(handle));
}

static void on_straggler_closed(uv_handle_t *straggler);

/*
 * On Windows a handle that is closed in a close callback is finished at once, ahead of those that
 * are waiting. One with a send in flight has to wait for the loop's next poll on every system.
 */
static void close_straggler(tw__runner *runner)
{
    const int cancellation = tw__thread_defer_cancellation();

    /* This cannot fail: every loop has an async handle already, whose descriptor the rest share. */
    uv_async_init(runner->loop, &runner->straggler, on_time_sent);
    uv_async_send(&runner->straggler);
    uv_close((uv_handle_t *)&runner->straggler, on_straggler_closed);
    tw__thread_restore_cancellation(cancellation);
}

static void on_straggler_closed(uv_handle_t *straggler)
{
    tw__runner *const runner = TW__CONTAINER_OF(straggler, tw__runner, straggler);

    for (size_t i = 0; i < runner->handle_count; i++) {
        if (!is_open(runner->handles[i]) && !has_closed(runner->handles[i])) {
            close_straggler(runner);
            return;
        }
    }
    count_close(runner);
}

static void close_handles(tw__runner *runner)
{
    /* A walker's close gives us no callback, and libuv may still be using that handle's memory.
     * So one more handle is closed again and again, until its callback finds that this is over. */
    if (tw__runner_was_walked(runner)) {
        runner->closes_awaited++;
        close_straggler(runner);
    }

    for (size_t i = 0; i < runner->handle_count; i++) {
        uv_handle_t *const handle = runner->handles[i];

        /* If a fork caught a send halfway, libuv would wait for a thread that the child lacks. */
        if (!is_open(handle) || (handle->type == UV_ASYNC && runner->is_sending))
            continue;
        runner->closes_awaited++;
        uv_close(handle, on_handle_closed);
    }
}

/*
 * Closing a poll takes its descriptor's number out of the loop's epoll set, whoever has that number
 * by then. So the two are closed together, and the poll first. In a forked child the descriptor
 * goes first, so that it stays in the set, which the parent may still share.
 */
void tw__runner_close(tw__runner *runner, void (*on_closed)(tw__runner *runner))
{
    /* A host that has closed every handle may have gone on to close and free its loop. */
    const bool needs_loop = !have_all_closed(runner);
    const bool fd_goes_first = is_in_forked_child(runner);

    runner->on_closed = on_closed;
    if (runner->fd >= 0 && fd_goes_first)
        tw__timerfd_close(runner->fd);
    if (needs_loop)
        close_handles(runner);
    if (runner->fd >= 0 && !fd_goes_first)
        tw__timerfd_close(runner->fd);
    if (!needs_loop)
        on_closed(runner);
}
