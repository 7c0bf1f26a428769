/*
 * Really running out of descriptors, which also reaches the calls inside libuv. A process's first
 * loop opens more than later ones, and libuv aborts if it cannot, so each case runs in a new child.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <uv.h>

#include <tickwheel/manager.h>

#include "support/test.h"

enum { LIMIT = 128, WORKERS = 3, PLENTY = 32, KEPT_BY_LIBUV = 2 };

/* A child's exit status. Sanitizers use 1. */
typedef enum { WORKED = 0, REFUSED = 10, WRONG_ERROR, LEAKED, UNUSABLE, INHERITABLE } outcome;

static int count_descriptors(int with_flags)
{
    int count = 0;

    for (int fd = 0; fd < LIMIT; fd++) {
        const int flags = fcntl(fd, F_GETFD);

        count += flags >= 0 && (flags & with_flags) == with_flags;
    }
    return count;
}

static void set_limit(rlim_t descriptors)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = descriptors;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* Takes all but `spare` descriptors, and leaves as many again above the limit for later. */
static void leave_free(int spare)
{
    set_limit(LIMIT - PLENTY);
    for (int taken = count_descriptors(0); taken < LIMIT - PLENTY - spare; taken++)
        eventfd(0, EFD_CLOEXEC);
}

static unsigned note_call(const tw_event *event, void *data)
{
    ((bool *)data)[event->worker] = event->status == 0;
    return TW_TASK_DONE;
}

static bool every_worker_fires(tw_manager *manager)
{
    bool fired[WORKERS] = {false};
    bool all = true;

    for (int i = 0; i < WORKERS; i++)
        tw_manager_schedule(manager, TW_US(100), 0, note_call, fired, NULL);
    tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_SEC(20));
    tw_manager_free(manager);
    for (int i = 0; i < WORKERS; i++)
        all = all && fired[i];
    return all;
}

static outcome try_manager(int may_keep)
{
    const int open_before = count_descriptors(0);
    const int inheritable = open_before - count_descriptors(FD_CLOEXEC);
    tw_manager *manager;
    const int error = tw_manager_new(&manager, &(tw_manager_options){.workers = WORKERS});

    if (error != 0 && error != -EMFILE)
        return WRONG_ERROR;
    if (count_descriptors(0) - count_descriptors(FD_CLOEXEC) != inheritable)
        return INHERITABLE;
    if (error == 0 && !every_worker_fires(manager))
        return UNUSABLE;
    if (count_descriptors(0) > open_before + may_keep)
        return LEAKED;
    return error == 0 ? WORKED : REFUSED;
}

static outcome run_child(int spare, bool first_loop)
{
    uv_loop_t loop;

    if (!first_loop && (uv_loop_init(&loop) != 0 || uv_loop_close(&loop) != 0))
        return UNUSABLE;
    leave_free(spare);

    const int may_keep = first_loop ? KEPT_BY_LIBUV : 0;
    const outcome result = try_manager(may_keep);

    set_limit(LIMIT);
    return result == REFUSED && try_manager(may_keep) != WORKED ? UNUSABLE : result;
}

static outcome outcome_with(int spare, bool first_loop)
{
    const pid_t child = fork();
    int status;

    if (child == 0)
        _exit(run_child(spare, first_loop));
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status))
        fail_msg("with %d free descriptors: signal %d", spare, WTERMSIG(status));
    return (outcome)WEXITSTATUS(status);
}

static void assert_refused_until_there_are_enough(bool first_loop)
{
    int spare = 0;

    while (spare < PLENTY && outcome_with(spare, first_loop) == REFUSED)
        spare++;
    assert_in_range(spare, WORKERS, PLENTY - 1);
    for (; spare <= PLENTY; spare++)
        assert_int_equal(outcome_with(spare, first_loop), WORKED);
}

static void the_first_loop_of_a_process_is_refused_cleanly_at_every_count(void **state)
{
    assert_refused_until_there_are_enough(true);
}

static void later_loops_are_refused_cleanly_at_every_count(void **state)
{
    assert_refused_until_there_are_enough(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_loop_of_a_process_is_refused_cleanly_at_every_count),
        cmocka_unit_test(later_loops_are_refused_cleanly_at_every_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
