#include "inject.h"

#include <stdlib.h>
#include <sys/mman.h>

static atomic_long blocks_held;
static atomic_long threads_held;
static long blocks_at_start;
static unsigned descriptors_at_start;

/* Only the test's thread is given faults, so that the n-th request is the same on every run. */
static _Thread_local struct fault_plan {
    unsigned failing_request; /* counted from 1; 0 for none */
    bool lasting;
    unsigned requests;
    int first_error;
    unsigned kinds;
} plan;

static bool fails(fault_kind kind, int error)
{
    const unsigned request = ++plan.requests;

    if (plan.failing_request == 0 || request < plan.failing_request)
        return false;
    if (request == plan.failing_request)
        plan.first_error = error;
    else if (!plan.lasting)
        return false;
    plan.kinds |= kind;
    errno = error;
    return true;
}

static void *count_block(void *block)
{
    blocks_held += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);
void *__real_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *start, size_t size);
int __real_uv_thread_create_ex(uv_thread_t *thread, const uv_thread_options_t *options,
                               uv_thread_cb run, void *argument);
int __real_uv_thread_join(uv_thread_t *thread);
int __real_timerfd_create(int clock, int flags);
int __real_eventfd(unsigned count, int flags);
int __real_uv_loop_init(uv_loop_t *loop);
int __real_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int fd);

/* libuv is given this as it is, since it aborts when one of its tables cannot grow. */
static void *realloc_without_faults(void *block, size_t size)
{
    return block == NULL ? count_block(__real_malloc(size)) : realloc(block, size);
}

void *__wrap_malloc(size_t size)
{
    return fails(FAULT_MEMORY, ENOMEM) ? NULL : count_block(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails(FAULT_MEMORY, ENOMEM) ? NULL : count_block(__real_calloc(count, size));
}

void __wrap_free(void *block)
{
    blocks_held -= block != NULL;
    __real_free(block);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fails(FAULT_MEMORY, ENOMEM))
        return MAP_FAILED;
    return count_block(__real_mmap(at, size, protection, flags, fd, offset));
}

int __wrap_munmap(void *start, size_t size)
{
    blocks_held--;
    return __real_munmap(start, size);
}

int __wrap_uv_thread_create_ex(uv_thread_t *thread, const uv_thread_options_t *options,
                               uv_thread_cb run, void *argument)
{
    if (fails(FAULT_THREAD, EAGAIN))
        return UV_EAGAIN;

    const int error = __real_uv_thread_create_ex(thread, options, run, argument);

    threads_held += error == 0;
    return error;
}

int __wrap_uv_thread_join(uv_thread_t *thread)
{
    threads_held--;
    return __real_uv_thread_join(thread);
}

int __wrap_timerfd_create(int clock, int flags)
{
    return fails(FAULT_TIMERFD, ENFILE) ? -1 : __real_timerfd_create(clock, flags);
}

int __wrap_eventfd(unsigned count, int flags)
{
    return fails(FAULT_EVENTFD, EMFILE) ? -1 : __real_eventfd(count, flags);
}

int __wrap_uv_loop_init(uv_loop_t *loop)
{
    return fails(FAULT_LOOP, EMFILE) ? UV_EMFILE : __real_uv_loop_init(loop);
}

int __wrap_uv_poll_init(uv_loop_t *loop, uv_poll_t *poll, int fd)
{
    return fails(FAULT_POLL, ENOSPC) ? UV_ENOSPC : __real_uv_poll_init(loop, poll, fd);
}
/* NOLINTEND(bugprone-reserved-identifier) */

unsigned fail_each_request(int (*attempt)(void), void (*after_failure)(void))
{
    unsigned kinds = 0;

    for (unsigned run = 0;; run++) {
        plan = (struct fault_plan){.failing_request = run / 2 + 1, .lasting = run % 2 != 0};

        const int result = attempt();

        plan.failing_request = 0;
        kinds |= plan.kinds;
        assert_int_equal(result, -plan.first_error);
        if (result == 0)
            return kinds;
        if (after_failure != NULL)
            after_failure();
    }
}

/* Only a loop that is closed holds nothing. */
void assert_nothing_leaked(void)
{
    finish_loop();
    assert_int_equal(blocks_held, blocks_at_start);
    assert_int_equal(count_descriptors(), descriptors_at_start);
    assert_int_equal(threads_held, 0);
    open_loop();
}

static int set_up(void **state)
{
    uv_replace_allocator(__wrap_malloc, realloc_without_faults, __wrap_calloc, __wrap_free);

    /* A process's first loop opens a pipe that libuv keeps. */
    open_loop();
    finish_loop();
    blocks_at_start = blocks_held;
    descriptors_at_start = count_descriptors();
    open_loop();
    return 0;
}

static int tear_down(void **state)
{
    assert_nothing_leaked();
    finish_loop();
    return 0;
}

TEST_FIXTURE(set_up, tear_down)
