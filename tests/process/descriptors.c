/* How many descriptors each part holds, and really running out of them, inside libuv too. */
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "runner.h"

#ifdef HAS_TIMERFD
enum { PER_ALARM = 1 };
#else
enum { PER_ALARM = 0 };
#endif

enum { KEPT_BY_LIBUV = 2, TO_MAKE_A_WORKER = 10 };

TEST(descriptors_are_as_many_as_the_manual_says)
{
    const unsigned with_no_loop = count_descriptors() + KEPT_BY_LIBUV;

    open_loop();

    const unsigned with_a_loop = count_descriptors();
    const unsigned held[] = {[THREADED] = worker_count() * (with_a_loop - with_no_loop + PER_ALARM),
                             [ATTACHED] = PER_ALARM,
                             [POLLED] = PER_ALARM};

    attach_queue();
    assert_int_equal(count_descriptors(), with_a_loop + PER_ALARM);
    free_queue();
    for (driver = THREADED; driver <= POLLED; driver *= 2) {
        make_manager();
        drive_once();
        assert_int_equal(count_descriptors(), with_a_loop + held[driver]);
        end_manager();
        assert_int_equal(count_descriptors(), with_a_loop);
    }
}

enum { LIMIT = 128, PLENTY = 32 };

static unsigned spare;
static unsigned kept_by_libuv;

static int try_to_use_a_manager(void)
{
    const unsigned open_before = count_descriptors();
    const unsigned inheritable = count_inheritable();
    const int error = try_manager((tw_manager_options){0});

    assert_int_equal(count_inheritable(), inheritable);
    if (error == 0) {
        for (unsigned i = 0; i < worker_count(); i++)
            start_task(TW_US(100), count_call);
        await_count(&expiries, worker_count());
        free_manager();
    }
    assert_at_most(count_descriptors(), open_before + kept_by_libuv);
    return error;
}

static void try_with_only_the_spare_descriptors(void)
{
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT - PLENTY, LIMIT}), 0);
    for (unsigned taken = count_descriptors(); taken < LIMIT - PLENTY - spare; taken++)
        eventfd(0, EFD_CLOEXEC);

    const int error = try_to_use_a_manager();

    if (error == 0) {
        assert_at_least(spare, worker_count());
        return;
    }
    assert_int_equal(error, -EMFILE);
    assert_at_most(spare, worker_count() * TO_MAKE_A_WORKER - 1);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);
    assert_int_equal(try_to_use_a_manager(), 0);
}

/* A process's first loop opens more than later ones, and libuv aborts if it cannot. */
TEST(a_manager_is_refused_cleanly_at_every_count_of_free_descriptors)
{
    kept_by_libuv = KEPT_BY_LIBUV;
    for (spare = 0; spare <= PLENTY; spare++)
        in_child(try_with_only_the_spare_descriptors);

    open_loop();
    finish_loop();
    kept_by_libuv = 0;
    for (spare = 0; spare <= PLENTY; spare++)
        in_child(try_with_only_the_spare_descriptors);
}

static unsigned walk_own_loop(const tw_event *event, void *data)
{
    close_every_handle(event->loop);
    start_task(TW_MS(1), count_call);
    return TW_TASK_DONE;
}

TEST(a_worker_goes_on_after_a_walk_though_it_can_get_no_new_descriptor)
{
    assert_int_equal(try_manager((tw_manager_options){.workers = 1}), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, LIMIT}), 0);
    start_task(0, walk_own_loop);
    await_count(&releases, 2);
    assert_int_equal(expiries, 1);

    /* LeakSanitizer could open no file at exit(). */
    _exit(0);
}
