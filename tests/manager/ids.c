/* With low thresholds, a record's generations run out early, and whole blocks of them retire. */
#include <stdlib.h>

#include "harness.h"
#include "support/random.h"

enum { STARTS = 200000 / SHORTEN_BY, MOST_PENDING = 600 };

static int compare_ids(const void *a, const void *b)
{
    const tw_id first = *(const tw_id *)a;
    const tw_id second = *(const tw_id *)b;

    return (first > second) - (first < second);
}

TAGGED_TEST(no_id_repeats_as_records_are_reused_trimmed_and_retired, NEEDS_THREADS)
{
    static tw_id ids[STARTS + MOST_PENDING];
    const tw_task task = {.delay = AN_HOUR, .fn = count_call};
    uint64_t random = 1;
    size_t started = 0;

    start_manual(1);

    const probe *const resident = start(AN_HOUR, 0);

    for (bool has_rested = false; started < STARTS;) {
        const size_t most = random_below(&random, 50) == 0 ? MOST_PENDING : 3;
        const size_t count = 1 + random_below(&random, most);

        start_copies(task, count, &ids[started]);
        if (started > 0)
            assert_int_equal(reset(&(probe){.id = ids[random_below(&random, started)]}, 0),
                             -ENOENT);
        cancel_all(&ids[started], count);
        started += count;

        /* The worker gives the pages back meanwhile. */
        if (started > STARTS / 2 && !has_rested) {
            sleep_for(TW_MS(300));
            has_rested = true;
            expect_invariants();
        }
    }
    expect_invariants();

    qsort(ids, started, sizeof ids[0], compare_ids);
    for (size_t i = 1; i < started; i++)
        assert_int_not_equal(ids[i], ids[i - 1]);
    assert_int_equal(tw_manager_each(manager, NULL, NULL), 1);
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_ends_with(resident, 0, 1);
    assert_int_equal(counted.calls, 0);
}
