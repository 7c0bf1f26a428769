/* A shard by itself, for what racing threads reach too rarely: a start in the midst of a filing. */
#include "manager/shard.h"

#include "support/test.h"

static unsigned do_nothing(const tw_event *event, void *data)
{
    return TW_TASK_CONTINUE;
}

static tw_id stage(tw__shard *shard, tw_ns delay, uint64_t stamp)
{
    assert_int_equal(tw__slab_reserve(&shard->slab, 1), 0);
    return tw__shard_stage(shard, &(tw_task){.delay = delay, .fn = do_nothing},
                           &(tw__moment){.stamp = stamp});
}

static bool files_at(tw__agenda *agenda, tw_ns now)
{
    return tw__agenda_wake(agenda, now).due[WORK_FILING];
}

static void assert_takes_only(tw__shard *shard, uint64_t cut, tw_id id)
{
    const tw__slot *const first = tw__shard_take_staged(shard, cut);

    assert_int_equal(first->id, id);
    assert_null(first->staged.newer);
}

/* The late start asks for nothing itself, since an earlier filing had been asked for. */
static void a_timer_that_came_after_the_cut_gets_a_filing_of_its_own(void **state)
{
    static tw__agenda agenda;
    static tw__life life;

    assert_int_equal(tw__agenda_init(&agenda), 0);

    tw__shard *const shard = tw__shard_new(&agenda, &life, TW_MS(1), 0, id_generation_step(1));
    const tw_id early = stage(shard, TW_MS(1), 1);

    assert_true(files_at(&agenda, TW_MS(1)));

    const tw_id late = stage(shard, TW_MS(5), 2);

    assert_takes_only(shard, 1, early);
    assert_false(files_at(&agenda, TW_MS(4)));
    assert_true(files_at(&agenda, TW_MS(5)));
    assert_takes_only(shard, 2, late);
    assert_false(files_at(&agenda, TW_SEC(1)));
    tw__shard_free(shard);
    tw__agenda_destroy(&agenda);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timer_that_came_after_the_cut_gets_a_filing_of_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
