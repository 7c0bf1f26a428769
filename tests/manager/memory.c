/* Memory that comes back. The linker routes the library's mappings here, to be measured. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mocked.h"
#include "support/random.h"

enum { SPIKE = 120000, SPIKERS = 4, MOST_MAPPINGS = 1024 };

static struct mapping {
    _Atomic(void *) start;
    atomic_size_t size;
    atomic_bool refuses_huge_pages;
} mappings[MOST_MAPPINGS];

static tw_id ids[SPIKE];

static struct mapping *replace_mapping(void *old, void *start)
{
    for (size_t i = 0; i < MOST_MAPPINGS; i++) {
        void *expected = old;

        if (atomic_compare_exchange_strong(&mappings[i].start, &expected, start))
            return &mappings[i];
    }
    abort();
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *start, size_t size);
int __real_madvise(void *start, size_t size, int advice);

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *const start = __real_mmap(at, size, protection, flags, fd, offset);
    struct mapping *const mapping = replace_mapping(NULL, start);

    mapping->size = size;
    mapping->refuses_huge_pages = false;
    return start;
}

int __wrap_munmap(void *start, size_t size)
{
    replace_mapping(start, NULL);
    return __real_munmap(start, size);
}

int __wrap_madvise(void *start, size_t size, int advice)
{
    for (struct mapping *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++) {
        const uintptr_t offset = (uintptr_t)start - (uintptr_t)mapping->start;

        if (advice == MADV_NOHUGEPAGE && offset == 0 && size >= mapping->size)
            mapping->refuses_huge_pages = true;
        if (advice == MADV_DONTNEED && offset < mapping->size)
            expect(mapping->refuses_huge_pages, "huge pages may refill what was trimmed");
    }
    return __real_madvise(start, size, advice);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The bytes of the library's mappings that are in memory. */
static size_t bytes_held(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = 0;

    for (size_t i = 0; i < MOST_MAPPINGS; i++) {
        void *const start = mappings[i].start;
        const size_t size = mappings[i].size;
        unsigned char resident[1024];

        if (start == NULL || mincore(start, size, resident) != 0)
            continue;
        for (size_t offset = 0; offset < size; offset += page)
            bytes += (resident[offset / page] & 1) * page;
    }
    return bytes;
}

static tw_task spike_task;

static void begin(tw_clock clock, unsigned workers, void (*release)(void *data))
{
    spike_task = (tw_task){
        .delay = AN_HOUR, .fn = count_call, .release = release, .flags = TW_FLAG_RELEASE_ON_WORKER};
    start_frozen(clock, workers);
}

static int start_a_share(void *first_id)
{
    tw_id *const own = first_id;
    int error = 0;

    for (size_t i = 0; i < SPIKE / SPIKERS && error == 0; i++)
        error = tw_manager_submit(manager, &spike_task, 1, &own[i]);
    return error;
}

/* Returns the bytes that are then held. The threads are gone by the time that their timers end. */
static size_t start_spike(void)
{
    for (size_t i = 0; i < SPIKERS; i++)
        assert_int_equal(on_new_thread(start_a_share, &ids[i * (SPIKE / SPIKERS)]), 0);
    assert_at_least(bytes_held(), SPIKE * sizeof(tw_timer));
    return bytes_held();
}

/*
 * Lets ten seconds pass, and no more. Each but the first is left to stand for up to a tenth of the
 * test's patience, so that the workers have caught up with it even on a loaded machine.
 */
static void assert_falls_within_10_s_to(size_t most)
{
    for (int second = 0; second < 10 && bytes_held() > most; second++) {
        const int milliseconds = second < 2 ? 20 : (int)(PATIENCE / TW_MS(10));

        mock_clock_advance(TW_SEC(1));
        for (int waited = 0; waited < milliseconds && bytes_held() > most; waited++)
            sleep_for(TW_MS(1));
    }
    assert_at_most(bytes_held(), most);
}

TEST(a_spike_that_is_cancelled_comes_back_on_any_clock)
{
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_MANUAL, TW_CLOCK_WALL};

    for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
        begin(clocks[i], 2, i == 0 ? count_release : NULL);

        const size_t peak = start_spike();

        /* A prime stride scatters the last to go over many pages. */
        for (size_t j = 0; j < SPIKE; j++)
            cancel_all(&ids[j * 7919 % SPIKE], 1);
        assert_falls_within_10_s_to(peak / 10);
        finish_round();
        assert_int_equal(bytes_held(), 0);
    }
}

TEST(a_spike_that_fires_comes_back_while_other_timers_stay_and_then_the_workers_sleep)
{
    begin(TW_CLOCK_MONOTONIC, 2, NULL);
    start(1000 * AN_HOUR, 0);

    const size_t peak = start_spike();

    mock_clock_advance(spike_task.delay);
    await_count(&counted.calls, SPIKE);
    assert_falls_within_10_s_to(peak / 10);

    const uint64_t wakeups = current_stats().wakeups;

    for (int hour = 0; hour < 60; hour++) {
        mock_clock_advance(AN_HOUR);
        sleep_for(TW_US(500));
    }
    assert_at_most(current_stats().wakeups - wakeups, 30);
}

/* Where huge pages are always on, the kernel would fill the pages in again that were given back. */
TEST(a_few_survivors_of_a_spike_keep_little_and_refuse_huge_pages)
{
    begin(TW_CLOCK_MONOTONIC, 2, NULL);

    const size_t peak = start_spike();

    for (size_t i = 0; i < SPIKE; i += 1000)
        cancel_all(&ids[i + 1], 999);
    assert_falls_within_10_s_to(peak / 5);

    /* The ids stay stale when their pages have come again. */
    start_copies(spike_task, SPIKE / SPIKERS, NULL);
    for (size_t i = 0; i < SPIKE; i++)
        assert_int_equal(tw_manager_cancel(manager, ids[i]), i % 1000 == 0 ? 0 : -ENOENT);
}

TEST(the_scattered_survivors_of_a_spike_draw_together_as_they_are_replaced)
{
    enum { SURVIVORS = SPIKE / 40 };
    uint64_t random = 1;

    begin(TW_CLOCK_MONOTONIC, 1, NULL);
    start_copies(spike_task, SPIKE, ids);

    const size_t peak = bytes_held();

    for (size_t left = SPIKE; left > SURVIVORS; left--) {
        tw_id *const chosen = &ids[random_below(&random, left)];

        cancel_all(chosen, 1);
        *chosen = ids[left - 1];
    }
    for (size_t i = 0; i < (size_t)40 * SURVIVORS; i++) {
        cancel_all(&ids[i % SURVIVORS], 1);
        start_copies(spike_task, 1, &ids[i % SURVIVORS]);
    }
    assert_falls_within_10_s_to(peak / 8);
}

static size_t held_before_the_trim;

static bool cancel_the_first_half_during_the_trim(void)
{
    if (bytes_held() >= held_before_the_trim)
        return true;
    for (size_t i = 1; i < SPIKE / 4; i++)
        tw_manager_cancel(manager, ids[i]);
    return false;
}

/* Clock reads are so slow here that the trim needs a turn for each block. */
TEST(memory_comes_back_though_its_trim_finds_the_shard_locked_and_more_is_freed_halfway)
{
    begin(TW_CLOCK_MONOTONIC, 1, NULL);
    start_copies(spike_task, SPIKE / 2, ids);
    cancel_all(&ids[SPIKE / 4], SPIKE / 4);
    held_before_the_trim = bytes_held();
    keep_loop_busy(cancel_the_first_half_during_the_trim);
    assert_eventually(current_stats().pending == SPIKE / 4);
    stall_in_shard_of(&ids[0]);
    mock_clock_advance(TW_SEC(1));
    sleep_for(A_WHILE);
    mock_clock_set_read_cost(TW_MS(1));
    open_gate();
    assert_falls_within_10_s_to(held_before_the_trim / 10);
}

static int submit_batch_slowly(void *unused)
{
    static tw_task tasks[SPIKE / SPIKERS];

    for (size_t i = 0; i < ARRAY_LENGTH(tasks); i++)
        tasks[i] = spike_task;
    mock_clock_on_next_read(wait_at_gate);
    return tw_manager_submit(manager, tasks, ARRAY_LENGTH(tasks), NULL);
}

TEST(a_trim_leaves_the_memory_that_a_batch_on_its_way_in_counts_on)
{
    begin(TW_CLOCK_MONOTONIC, 1, NULL);
    assert_int_equal(on_new_thread(start_a_share, ids), 0);
    cancel_all(ids, SPIKE / SPIKERS);
    start_threads(1, submit_batch_slowly);
    await_count(&counted.at_the_gate, 1);
    assert_falls_within_10_s_to(bytes_held() / 4);
    open_gate();
    assert_threads_return(0);
    assert_int_equal(tw_manager_each(manager, NULL, NULL), SPIKE / SPIKERS);
}

TEST(cancelled_timers_give_up_their_memory_long_before_their_deadline)
{
    enum { ROUNDS = 50, PER_ROUND = 1000 };

    begin(TW_CLOCK_MONOTONIC, 2, NULL);
    for (unsigned round = 1; round <= ROUNDS; round++) {
        for (unsigned i = 0; i < PER_ROUND; i++)
            assert_int_equal(start_and_cancel(count_release, i % 3 ? TW_FLAG_RELEASE_ON_WORKER : 0),
                             0);
        mock_clock_advance(TW_MS(1));
        await_count(&counted.releases, round * PER_ROUND);
    }
    assert_at_most(bytes_held(), 1 << 20);
}

static int start_and_cancel_on_each_worker(void *unused)
{
    int error = 0;

    for (unsigned i = 0; i < worker_count && error == 0; i++)
        error = start_and_cancel(NULL, 0);
    return error;
}

TEST(hundreds_of_short_lived_threads_cost_no_more_than_the_first)
{
    begin(TW_CLOCK_MONOTONIC, 2, NULL);
    start(AN_HOUR, 0);
    assert_int_equal(on_new_thread(start_and_cancel_on_each_worker, NULL), 0);

    const size_t after_the_first = bytes_held();

    for (int i = 0; i < 300; i++)
        assert_int_equal(on_new_thread(start_and_cancel_on_each_worker, NULL), 0);
    assert_at_most(bytes_held(), after_the_first);
}
