/*
 * Random calls on the manual clock, from callbacks too, checked against a plain list of timers.
 *
 * Workers that share a deadline run in no promised order. So timers are kept in groups, each with
 * its own key and random numbers, and a callback touches only its own group. That makes every
 * answer exact, and every run repeatable from its seed. Each step is taken by the next of 1, 8 or
 * 64 threads, so the timers of a group are spread over that many shards.
 */
#include "harness.h"
#include "support/random.h"

enum { GROUPS = 4, GROUP_SIZE = 24, STEPS = 400 / SHORTEN_BY, SEEDS = 12, MOST_STEPPERS = 64 };

typedef struct timer_group timer_group;

typedef struct {
    timer_group *group;
    tw_id id;
    bool live;
    bool armed;
    bool begun;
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
static _Atomic(const char *) disagreement;

static void agree(bool same, const char *about)
{
    const char *none = NULL;

    if (!same)
        atomic_compare_exchange_strong(&disagreement, &none, about);
}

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

    agree(!timer->live, "a live timer was released");
    agree(atomic_exchange(&timer->awaits_release, false), "a timer was released twice");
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

        task.flags |= TW_FLAG_ABSOLUTE;
        task.delay = time > 2 * options.tick ? time - 2 * options.tick : 0;
    }
    return task;
}

static void try_start(timer_group *group, model_timer *timer)
{
    const tw_task task = random_task(group, timer);
    const model_timer *const running = group->running;
    const bool in_last_call = running != NULL && running->live && !running->armed;
    const bool full = options.max_pending != 0 && live_count - in_last_call >= options.max_pending;

    agree(tw_manager_submit(manager, &task, 1, &timer->id) == (full ? -EAGAIN : 0), "submit");
    if (full) {
        group->stats.refused++;
        return;
    }
    timer->live = true;
    timer->awaits_release = true;
    timer->begun = false;
    timer->period = task.period;
    timer->policy = task.missed;
    arm(timer, task.flags == TW_FLAG_ABSOLUTE ? task.delay : tw_manager_now(manager) + task.delay);
    live_count++;
    group->stats.started++;
}

static void try_reset(timer_group *group, model_timer *timer)
{
    const tw_ns delay = random_span(group, 22);
    const int answer =
        delay % 2 == 0 ? tw_manager_reset(manager, timer->id, delay)
                       : tw_manager_reset_at(manager, timer->id, tw_manager_now(manager) + delay);

    agree(answer == (timer->live ? 0 : -ENOENT), "reset");
    if (timer->live) {
        arm(timer, tw_manager_now(manager) + delay);
        group->stats.moved++;
    }
}

static void try_set_period(timer_group *group, model_timer *timer)
{
    const tw_ns period = random_below(&group->random, 2) * (options.tick + random_span(group, 12));

    agree(tw_manager_set_period(manager, timer->id, period) == (timer->live ? 0 : -ENOENT),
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
    agree((wait ? tw_manager_cancel_wait : tw_manager_cancel)(manager, timer->id) == expected,
          "cancel");
}

static void check_remaining(const model_timer *timer)
{
    const tw_ns now = tw_manager_now(manager);
    tw_ns left = 0;

    agree(tw_manager_remaining(manager, timer->id, &left) == (timer->live ? 0 : -ENOENT),
          "whether there is time remaining");
    agree(left == (timer->armed && timer->deadline > now ? timer->deadline - now : 0), "remaining");
}

static void make_random_call(timer_group *group)
{
    model_timer *const timer = &group->timers[random_below(&group->random, GROUP_SIZE)];
    const uint64_t choice = random_below(&group->random, 10);

    /* Starting is decided by the id, since the moment of a release is not promised. */
    if (timer->id == 0)
        try_start(group, timer);
    else if (choice < 5)
        try_reset(group, timer);
    else if (choice < 7)
        try_cancel(group, timer, choice == 5);
    else if (choice < 8)
        try_set_period(group, timer);
    check_remaining(timer);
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

    agree(now == timer->fires_at, "the time of a call");
    for (const model_timer *other = group->timers; other < group->timers + GROUP_SIZE; other++) {
        const bool same_tick = other->fires_at / options.tick == now / options.tick;

        agree(!other->armed || !same_tick || other->sequence >= timer->sequence, "the order");
    }
    timer->sequence = ++group->sequence;
    timer->begun = timer->period != 0;
    timer->armed = timer->period != 0;
    agree(event->missed == (timer->armed ? plan_next_period(timer, now) : 0), "missed periods");
    group->stats.missed += event->missed;
    group->stats.fired++;

    group->running = timer;
    for (uint64_t calls = random_below(&group->random, 4); calls > 0; calls--)
        make_random_call(group);
    if (random_below(&group->random, 4) == 0)
        try_reset(group, timer);
    group->running = NULL;

    const unsigned done = random_below(&group->random, 8) == 0 ? TW_TASK_DONE : 0;
    const unsigned slow = random_below(&group->random, 8) == 0 ? TW_TASK_SLOW : 0;

    if (timer->live && (done != 0 || !timer->armed))
        end(timer);
    return done | slow;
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

    agree(timer->armed && event->id == timer->id, "a timer with no call planned was called");
    agree(event->deadline == timer->deadline, "the deadline of a call");
    agree(event->status == (is_ended_by_shutdown(timer) ? -ECANCELED : 0), "status");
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
        agree(!timer->live || timer->fires_at > tw_manager_now(manager), "a call was left out");
        agree(!timer->live || !is_ended_by_shutdown(timer), "a shutdown left a timer out");
        agree(timer->awaits_release == timer->live, "a release was left out");
        if (!timer->live && random_below(&group->random, 2) == 0)
            timer->id = 0;
    }
}

static void advance_and_check(tw_ns by)
{
    tw_stats expected = {0};

    advance(by);
    for (size_t i = 0; i < GROUPS; i++) {
        check_and_recycle(&groups[i]);
        tw_stats_merge(&expected, &groups[i].stats);
    }

    const tw_stats stats = current_stats();

    agree(stats.started == expected.started && stats.moved == expected.moved &&
              stats.fired == expected.fired && stats.cancelled == expected.cancelled &&
              stats.missed == expected.missed && stats.refused == expected.refused &&
              stats.pending == live_count,
          "stats");
}

static void begin_run(uint64_t seed)
{
    static const tw_ns ticks[] = {TW_US(1), TW_US(777), TW_MS(1), TW_SEC(1)};

    options = (tw_manager_options){.workers = 1 + seed % 3, .clock = TW_CLOCK_MANUAL};
    options.tick = ticks[seed % ARRAY_LENGTH(ticks)];

    /* With several workers, which of two starts gets the last place would be a race. */
    options.max_pending = seed % 6 == 0 ? GROUP_SIZE : 0;
    mode = TW_SHUTDOWN_JOIN;
    for (size_t i = 0; i < GROUPS; i++) {
        groups[i] = (timer_group){.key = i + 1, .random = seed * GROUPS + i};
        for (size_t j = 0; j < GROUP_SIZE; j++)
            groups[i].timers[j].group = &groups[i];
    }
    start_manager(options);
}

/* The threads that take the steps. Each sleeps until its turn. */
static struct stepper {
    uv_thread_t thread;
    uv_sem_t turn;
} steppers[MOST_STEPPERS];

static uv_sem_t step_taken;
static bool steps_are_over;

static void take_steps(void *own_turn)
{
    for (uv_sem_wait(own_turn); !steps_are_over; uv_sem_wait(own_turn)) {
        for (size_t i = 0; i < (size_t)2 * GROUPS; i++)
            make_random_call(&groups[i % GROUPS]);
        uv_sem_post(&step_taken);
    }
}

static void take_all_steps(size_t thread_count)
{
    steps_are_over = false;
    uv_sem_init(&step_taken, 0);
    for (size_t i = 0; i < thread_count; i++) {
        uv_sem_init(&steppers[i].turn, 0);
        assert_int_equal(uv_thread_create(&steppers[i].thread, take_steps, &steppers[i].turn), 0);
    }

    for (size_t step = 0, next = 0; step < STEPS && disagreement == NULL; step++) {
        uv_sem_post(&steppers[next].turn);
        next = next + 1 < thread_count ? next + 1 : 0;
        uv_sem_wait(&step_taken);
        advance_and_check(random_span(&groups[0], 24));
    }

    steps_are_over = true;
    for (size_t i = 0; i < thread_count; i++) {
        uv_sem_post(&steppers[i].turn);
        uv_thread_join(&steppers[i].thread);
        uv_sem_destroy(&steppers[i].turn);
    }
    uv_sem_destroy(&step_taken);
}

static void the_manager_agrees_with_the_model(void **state)
{
    static const size_t thread_counts[] = {1, 8, MOST_STEPPERS};

    for (unsigned seed = 0; seed < SEEDS; seed++) {
        begin_run(seed);
        take_all_steps(thread_counts[seed * ARRAY_LENGTH(thread_counts) / SEEDS]);
        while (mode < TW_SHUTDOWN_ABORT) {
            begin_shutdown(++mode);
            advance_and_check(0);
        }
        if (disagreement != NULL)
            fail_msg("seed %u: %s", seed, disagreement);
        assert_at_least(current_stats().fired, STEPS);
        assert_int_equal(finish_test(state), 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(the_manager_agrees_with_the_model),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
