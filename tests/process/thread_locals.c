/* The C library takes a program's thread-local variables out of each thread's stack. */
#include <string.h>

#include "runner.h"

_Thread_local char thread_locals[THREAD_LOCAL_KIB << 10];

/* Every size that is tried is at least this, and all of it is for callbacks. */
static unsigned fill_stack(const tw_event *event, void *data)
{
    char frame[sizeof thread_locals];

    explicit_bzero(frame, sizeof frame);
    return count_call(event, data);
}

static int try_stack(size_t size)
{
    const int error = try_manager((tw_manager_options){.workers = 1, .stack_size = size});

    if (error != 0) {
        assert_int_equal(error, -EINVAL);
        assert_int_equal(stops, 0);
        return error;
    }
    start_task(TW_MS(1), fill_stack);
    await_count(&expiries, 1);
    free_manager();
    expiries = stops = 0;
    return 0;
}

TEST(a_stack_that_is_nearly_full_of_thread_locals_works_or_is_refused)
{
    /* A sanitizer enlarges stacks by itself. */
    skip_if(UNDER_A_SANITIZER);

    try_stack(0);
    for (size_t spare = 0; spare <= 128 << 10; spare += 8 << 10)
        try_stack(sizeof thread_locals + spare);
    assert_int_equal(try_stack(sizeof thread_locals + (256 << 10)), 0);
}
