/*
 * Random calls on the manual clock, from callbacks too, checked against a plain list of timers.
 *
 * Workers that share a deadline run in no promised order. So timers are kept in groups, each with
 * its own key and random numbers, and a callback touches only its own group. That makes every
 * answer exact, and every run repeatable from its seed. Each step is taken by the next of 1, 8 or
 * 64 threads, so the timers of a group are spread over that many shards. A run ends with each mode
 * of shutdown in turn.
 */
#include <pthread.h>

#include "harness.h"
#include "support/random.h"

enum { GROUPS = 4, GROUP_SIZE = 24, STEPS = 400 / SHORTEN_BY, SEEDS = 12 };

typedef struct timer_group timer_group;

typedef struct {
    timer_group *group;
    tw_id id;
    bool live;
    bool armed;
    bool begun;
    bool releases_on_worker;
    uint64_t sequence; /* of its latest start, reset or new period, within its group */
    atomic_bool awaits_release;
    tw_ns deadline;
    tw_ns fires_at;
    tw_ns period;
    tw_missed policy;
} model_timer;

struct timer_group {
    uint64_t key;
    uint64_t random;
    model_timer timers[GROUP_SIZE];
    const model_timer *running;
    uint64_t sequence;
    tw_stats stats;
};

static timer_group groups[GROUPS];
static tw_manager_options options;
static atomic_size_t live_count;
static tw_shutdown mode; /* JOIN until the run ends */

static tw_ns round_up(tw_ns time)
{
    return (time + options.tick - 1) / options.tick * options.tick;
}

/* Zero, whole ticks, and anything from a fraction of a tick to the wheel's upper levels. */
static tw_ns random_span(timer_group *group, unsigned max_bits)
{
    const uint64_t kind = random_below(&group->random, 8);

    if (kind < 3)
        return kind * options.tick;

    const uint64_t bits = random_below(&group->random, kind < 6 ? 4 : max_bits);

    return random_below(&group->random, options.tick << bits);
}

static void arm(model_timer *timer, tw_ns deadline)
{
    const tw_ns now = tw_manager_now(manager);

    timer->armed = true;
    timer->sequence = ++timer->group->sequence;
    timer->deadline = deadline;
    if (deadline > now)
        timer->fires_at = round_up(deadline);
    else
        timer->fires_at = timer->group->running != NULL ? round_up(now + 1) : now;
}

static void end(model_timer *timer)
{
    timer->live = timer->armed = false;
    live_count--;
}

static unsigned on_call(const tw_event *event, void *data);

static void on_release(void *data)
{
    model_timer *const timer = data;

    expect(!timer->live, "a live timer was released");
    expect(!timer->releases_on_worker || tw_manager_worker(manager) >= 0, "a release's thread");
    expect(atomic_exchange(&timer->awaits_release, false), "a timer was released twice");
}

static tw_task random_task(timer_group *group, model_timer *timer)
{
    tw_task task = {.fn = on_call, .data = timer, .release = on_release, .key = group->key};

    task.delay = random_span(group, 22);
    task.missed = (tw_missed)random_below(&group->random, 3);
    if (random_below(&group->random, 3) == 0)
        task.period = options.tick / 3 + random_span(group, 12);
    if (random_below(&group->random, 4) == 0) {
        const tw_ns time = tw_manager_now(manager) + task.delay;

        task.flags = TW_FLAG_ABSOLUTE;
        task.delay = time > 2 * options.tick ? time - 2 * options.tick : 0;
    }
    if (random_below(&group->random, 2) == 0)
        task.flags |= TW_FLAG_RELEASE_ON_WORKER;
    return task;
}

/* These are the timers that `max_pending` counts, and that a listing shows. */
static size_t count_armed(void)
{
    size_t count = 0;

    for (size_t i = 0; i < GROUPS; i++) {
        for (size_t j = 0; j < GROUP_SIZE; j++)
            count += groups[i].timers[j].armed;
    }
    return count;
}

static void try_start(timer_group *group, model_timer *timer)
{
    const tw_task task = random_task(group, timer);
    const bool full = options.max_pending != 0 && count_armed() >= options.max_pending;
    const bool absolute = (task.flags & TW_FLAG_ABSOLUTE) != 0;

    expect(tw_manager_submit(manager, &task, 1, &timer->id) == (full ? -EAGAIN : 0), "submit");
    if (full) {
        group->stats.refused++;
        return;
    }
    timer->live = true;
    timer->awaits_release = true;
    timer->begun = false;
    timer->releases_on_worker = driver->is_users_loop || (task.flags & TW_FLAG_RELEASE_ON_WORKER);
    timer->period = task.period;
    timer->policy = task.missed;
    arm(timer, absolute ? task.delay : tw_manager_now(manager) + task.delay);
    live_count++;
    group->stats.started++;
}

static void try_reset(timer_group *group, model_timer *timer)
{
    const tw_ns now = tw_manager_now(manager);
    const tw_ns delay = random_span(group, 22);
    const bool absolute = random_below(&group->random, 2) == 0;
    const tw_ns deadline = tw_ns_sub(now + delay, absolute ? options.tick : 0);
    const int answer = absolute ? tw_manager_reset_at(manager, timer->id, deadline)
                                : tw_manager_reset(manager, timer->id, delay);

    expect(answer == (timer->live ? 0 : -ENOENT), "reset");
    if (timer->live) {
        arm(timer, deadline);
        group->stats.moved++;
    }
}

static void try_set_period(timer_group *group, model_timer *timer)
{
    const tw_ns period = random_below(&group->random, 2) * (options.tick + random_span(group, 12));

    expect(tw_manager_set_period(manager, timer->id, period) == (timer->live ? 0 : -ENOENT),
           "set_period");
    timer->period = period;
}

static void try_cancel(timer_group *group, model_timer *timer, bool wait)
{
    int expected = timer->live ? TW_CANCEL_OK : -ENOENT;

    if (group->running == timer)
        expected = wait ? -EDEADLK : TW_CANCEL_RUNNING;
    group->stats.cancelled += timer->armed;
    if (timer->live)
        end(timer);
    expect((wait ? tw_manager_cancel_wait : tw_manager_cancel)(manager, timer->id) == expected,
           "cancel");
    if (expected == TW_CANCEL_OK && !timer->releases_on_worker)
        expect(!timer->awaits_release, "a cancel returned before its release");
}

static void check_remaining(const model_timer *timer)
{
    const tw_ns now = tw_manager_now(manager);
    tw_ns left = 0;

    expect(tw_manager_remaining(manager, timer->id, &left) == (timer->live ? 0 : -ENOENT),
           "whether there is time remaining");
    expect(left == (timer->armed && timer->deadline > now ? timer->deadline - now : 0),
           "remaining");
}

static void make_random_call(timer_group *group)
{
    model_timer *const timer = &group->timers[random_below(&group->random, GROUP_SIZE)];
    const uint64_t choice = random_below(&group->random, 10);

    /* Starting is decided by the id, since the moment of a worker's release is not promised. */
    if (timer->id == 0)
        try_start(group, timer);
    else if (choice < 5)
        try_reset(group, timer);
    else if (choice < 7)
        try_cancel(group, timer, choice == 5);
    else if (choice < 8)
        try_set_period(group, timer);
    check_remaining(timer);
    expect_invariants();
}

/* Returns the number of periods skipped. */
static uint64_t plan_next_period(model_timer *timer, tw_ns now)
{
    /* A stall counts from the tick that the call was planned for, if that is within a period. */
    const tw_ns planned = now - now % options.tick;
    const bool excused = timer->period >= options.tick && planned > timer->deadline &&
                         planned - timer->deadline < timer->period;
    const uint64_t behind = (now - (excused ? planned : timer->deadline)) / timer->period;
    const bool bursts = timer->policy == TW_MISSED_BURST;
    const uint64_t skipped = bursts ? 0 : behind;

    if (skipped > 0 && timer->policy == TW_MISSED_DELAY)
        timer->deadline = now + timer->period;
    else
        timer->deadline += (skipped + 1) * timer->period;
    timer->fires_at = round_up(timer->deadline);
    if (timer->fires_at < now || (bursts && behind > 0))
        timer->fires_at = now;
    return skipped;
}

static unsigned on_expiry(model_timer *timer, const tw_event *event)
{
    timer_group *const group = timer->group;
    const tw_ns now = tw_manager_now(manager);

    expect(now == timer->fires_at, "the time of a call");
    for (const model_timer *other = group->timers; other < group->timers + GROUP_SIZE; other++) {
        const bool same_tick = other->fires_at / options.tick == now / options.tick;

        expect(!other->armed || !same_tick || other->sequence >= timer->sequence, "the order");
    }
    timer->sequence = ++group->sequence;
    timer->begun = timer->period != 0;
    timer->armed = timer->period != 0;
    expect(event->missed == (timer->armed ? plan_next_period(timer, now) : 0), "missed periods");
    group->stats.missed += event->missed;
    group->stats.fired++;
    tw_stats_record(&group->stats, now - event->deadline);

    group->running = timer;
    for (uint64_t calls = random_below(&group->random, 4); calls > 0; calls--)
        make_random_call(group);
    if (random_below(&group->random, 4) == 0)
        try_reset(group, timer);
    if (worker_count == 1)
        expect(tw_manager_each(manager, NULL, NULL) == count_armed(), "a listing during a call");
    group->running = NULL;

    /* A result with an unknown bit, such as an errno, counts as TW_TASK_CONTINUE. */
    static const unsigned results[] = {TW_TASK_DONE, TW_TASK_DONE | TW_TASK_SLOW, TW_TASK_SLOW, 5,
                                       (unsigned)-EAGAIN};
    const uint64_t choice = random_below(&group->random, 16);

    if (timer->live && (choice < 2 || !timer->armed))
        end(timer);
    return choice < ARRAY_LENGTH(results) ? results[choice] : TW_TASK_CONTINUE;
}

static bool is_ended_by_shutdown(const model_timer *timer)
{
    if (mode == TW_SHUTDOWN_STOP)
        return !timer->begun;
    return mode == TW_SHUTDOWN_ABORT;
}

static unsigned on_call(const tw_event *event, void *data)
{
    model_timer *const timer = data;

    expect(timer->armed && event->id == timer->id, "a timer with no call planned was called");
    expect(event->deadline == timer->deadline, "the deadline of a call");
    expect(event->status == (is_ended_by_shutdown(timer) ? -ECANCELED : 0), "status");
    if (event->status == 0)
        return on_expiry(timer, event);
    timer->group->stats.cancelled++;
    end(timer);
    return TW_TASK_CONTINUE;
}

/* After an advance, all that was due has run. Ended timers keep their stale ids for a while. */
static void check_and_recycle(timer_group *group)
{
    for (model_timer *timer = group->timers; timer < group->timers + GROUP_SIZE; timer++) {
        expect(!timer->live || timer->fires_at > tw_manager_now(manager), "a call was left out");
        expect(!timer->live || !is_ended_by_shutdown(timer), "a shutdown left a timer out");
        expect(timer->awaits_release == timer->live, "a release was left out");
        if (!timer->live && random_below(&group->random, 2) == 0)
            timer->id = 0;
    }
}

static void advance_and_check(tw_ns by)
{
    tw_stats expected = {0};

    expect(tw_manager_advance(manager, by) == 0, "advance");
    for (size_t i = 0; i < GROUPS; i++) {
        check_and_recycle(&groups[i]);
        tw_stats_merge(&expected, &groups[i].stats);
    }

    const tw_stats stats = current_stats();

    expect(stats.started == expected.started && stats.moved == expected.moved &&
               stats.fired == expected.fired && stats.cancelled == expected.cancelled &&
               stats.missed == expected.missed && stats.refused == expected.refused &&
               stats.pending == live_count && stats.releases_owed == 0,
           "stats");
    expect(stats.lateness_sum == expected.lateness_sum &&
               tw_stats_lateness(&stats, 0.9) == tw_stats_lateness(&expected, 0.9),
           "lateness");
    expect(tw_manager_each(manager, NULL, NULL) == count_armed(), "the number of timers listed");
    expect_invariants();
}

static void begin_run(uint64_t seed)
{
    static const tw_ns ticks[] = {TW_US(1), TW_US(777), TW_MS(1), TW_SEC(1)};

    options = (tw_manager_options){.workers = 1 + seed % 3, .clock = TW_CLOCK_MANUAL};
    options.tick = ticks[seed % ARRAY_LENGTH(ticks)];

    /* With several workers, which of two starts gets the last place would be a race. */
    options.max_pending = seed % 6 == 0 ? GROUP_SIZE : 0;
    mode = TW_SHUTDOWN_JOIN;
    live_count = 0;
    for (size_t i = 0; i < GROUPS; i++) {
        groups[i] = (timer_group){.key = i + 1, .random = seed * GROUPS + i};
        for (size_t j = 0; j < GROUP_SIZE; j++)
            groups[i].timers[j].group = &groups[i];
    }
    start_manager(options);
}

static pthread_mutex_t turn_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_of[MOST_THREADS];
static size_t next_step;
static size_t thread_count;

static int take_steps(void *number)
{
    pthread_mutex_lock(&turn_mutex);
    for (size_t step = (uintptr_t)number; step < STEPS; step += thread_count) {
        while (next_step != step)
            pthread_cond_wait(&turn_of[(uintptr_t)number], &turn_mutex);
        for (size_t i = 0; i < (size_t)2 * GROUPS && all_is_well(); i++)
            make_random_call(&groups[i % GROUPS]);
        advance_and_check(all_is_well() ? random_span(&groups[0], 24) : 0);
        pthread_cond_signal(&turn_of[++next_step % thread_count]);
    }
    return pthread_mutex_unlock(&turn_mutex);
}

TEST(the_manager_agrees_with_the_model)
{
    static const size_t thread_counts[] = {1, 8, MOST_THREADS};

    for (size_t i = 0; i < MOST_THREADS; i++)
        pthread_cond_init(&turn_of[i], NULL);
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        begin_run(seed);
        next_step = 0;
        thread_count = thread_counts[seed * ARRAY_LENGTH(thread_counts) / SEEDS];
        start_threads(thread_count, take_steps);
        assert_threads_return(0);
        begin_shutdown(TW_SHUTDOWN_JOIN);
        advance_and_check(3 * options.tick);
        while (mode < TW_SHUTDOWN_ABORT) {
            begin_shutdown(++mode);
            advance_and_check(0);
        }
        if (!all_is_well())
            fail_msg("the manager and the model disagree, with seed %u", seed);
        assert_at_least(current_stats().fired, STEPS);
        finish_round();
    }
}
