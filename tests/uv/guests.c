#include "guests.h"

#ifndef _WIN32
#include <fcntl.h>
#include <poll.h>
#endif

uv_loop_t loop;

tw_queue *queue;
tw_uv *adapter;
tw_timer timers[160];
atomic_uint timer_calls;

int driver = ATTACHED;
tw_manager *manager;
atomic_uint expiries;
atomic_uint cancellations;
atomic_uint releases;
atomic_uint stops;

void open_loop(void)
{
    assert_int_equal(uv_loop_init(&loop), 0);
    timer_calls = expiries = cancellations = releases = stops = 0;
}

void iterate(void)
{
    uv_run(&loop, UV_RUN_NOWAIT);
}

void run_until_done(void)
{
    assert_int_equal(uv_run(&loop, UV_RUN_DEFAULT), 0);
}

void run_until(const atomic_uint *count, unsigned least)
{
    while (*count < least) {
        assert_true(uv_loop_alive(&loop));
        uv_run(&loop, UV_RUN_ONCE);
    }
}

void finish_loop(void)
{
    run_until_done();
    assert_int_equal(uv_loop_close(&loop), 0);
}

static void count_handle(uv_handle_t *handle, void *count)
{
    ++*(unsigned *)count;
}

unsigned count_handles(void)
{
    unsigned count = 0;

    uv_walk(&loop, count_handle, &count);
    return count;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void close_every_handle(uv_loop_t *its_loop)
{
    uv_walk(its_loop, close_handle, NULL);
}

unsigned count_descriptors(void)
{
    unsigned count = 0;

#ifndef _WIN32
    for (int fd = 0; fd < 128; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
#endif
    return count;
}

void count_timer_call(tw_queue *its_queue, tw_timer *timer)
{
    timer_calls++;
}

void make_queue(const tw_queue_options *options)
{
    assert_int_equal(tw_queue_new(&queue, options), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        tw_timer_init(&timers[i], count_timer_call, NULL);
}

void attach(void)
{
    assert_int_equal(tw_uv_attach(&adapter, &loop, queue), 0);
}

void detach(void)
{
    tw_uv_detach(adapter);
    adapter = NULL;
}

void attach_queue(void)
{
    make_queue(NULL);
    attach();
}

void free_queue(void)
{
    detach();
    tw_queue_free(queue);
    queue = NULL;
}

unsigned worker_count(void)
{
    return driver == THREADED ? 3 : 1;
}

static void count_stop(unsigned worker, uv_loop_t *its_loop, void *data)
{
    stops++;
}

int try_manager(tw_manager_options options)
{
    if (options.workers == 0)
        options.workers = worker_count();
    if (options.on_worker_stop == NULL)
        options.on_worker_stop = count_stop;
    if (driver == ATTACHED)
        return tw_manager_attach(&manager, &loop, &options);
    if (driver == POLLED)
        return tw_manager_new_polled(&manager, &options);
    return tw_manager_new(&manager, &options);
}

void make_manager(void)
{
    assert_int_equal(try_manager((tw_manager_options){0}), 0);
}

void free_manager(void)
{
    tw_manager_free(manager);
}

void end_manager(void)
{
    free_manager();
    if (driver == ATTACHED)
        run_until_done();
}

unsigned count_call(const tw_event *event, void *data)
{
    if (event->status == 0)
        expiries++;
    else
        cancellations++;
    return TW_TASK_DONE;
}

void count_release(void *data)
{
    releases++;
}

tw_id start_task(tw_ns delay, tw_task_fn fn)
{
    const tw_task task = {.delay = delay, .fn = fn, .release = count_release};
    tw_id id = 0;

    assert_int_equal(tw_manager_submit(manager, &task, 1, &id), 0);
    return id;
}

void drive_once(void)
{
    if (driver == ATTACHED)
        iterate();
    if (driver == POLLED) {
        /* The descriptor is made on first use, and a real host would have asked for it by now. */
        tw_manager_fd(manager);
        tw_manager_run(manager);
    }
}

void await_count(const atomic_uint *count, unsigned least)
{
    while (*count < least)
        sleep_for(TW_US(200));
}

static void await_polled_work(void)
{
#ifdef HAS_TIMERFD
    struct pollfd work = {.fd = tw_manager_fd(manager), .events = POLLIN};

    assert_int_equal(poll(&work, 1, PATIENCE / TW_MS(1)), 1);
#else
    sleep_for(TW_US(200));
#endif
}

void drive_until(const atomic_uint *count, unsigned least)
{
    if (driver == ATTACHED)
        run_until(count, least);
    while (driver == POLLED && *count < least) {
        await_polled_work();
        drive_once();
    }
    await_count(count, least);
}
