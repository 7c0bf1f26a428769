/* The queue's contract as plain arithmetic on a few timers, checked after every call. */
#include "model.h"

#include <tickwheel/queue.h>

/* An advance can make endless calls, so each timer ends itself after so many. */
enum { ITEMS = 12, MAX_CALLS = 40 };

typedef struct {
    tw_timer timer;
    bool pending;
    bool background;
    tw_missed policy;
    tw_ns deadline, period, slack;
    tw_ns earliest, latest; /* the clock must be between these for the next call to be due */
    unsigned planned_in;    /* the pass that was the latest when that call was planned */
    unsigned calls;
} item;

typedef struct {
    test_script script;
    tw_queue *queue;
    tw_ns tick, now;
    size_t budget;
    unsigned span_bits;
    item items[ITEMS];

    bool alive;     /* as the watcher was last told */
    bool advancing; /* so the clock moves by itself, and passes cannot be told apart */
    tw_ns advance_from;
    unsigned passes;
    size_t calls; /* in the pass in progress */
    bool broken;
    tw_stats counts;
} model;

#define expect(condition) script_expect(&m->script, condition)

static tw_ns round_down(const model *m, tw_ns time)
{
    return time - time % m->tick;
}

static tw_ns round_up(const model *m, tw_ns time)
{
    return time % m->tick == 0 ? time : saturating_add(round_down(m, time), m->tick);
}

static tw_ns later_of(tw_ns a, tw_ns b)
{
    return a > b ? a : b;
}

/* The last tick that rounding and slack allow a timer to wait for. */
static tw_ns last_allowed(const model *m, const item *it)
{
    const tw_ns slack_ends = round_down(m, saturating_add(it->deadline, it->slack));

    return later_of(slack_ends, round_up(m, it->deadline));
}

static void plan(model *m, item *it, tw_ns deadline, bool may_fire_at_once)
{
    it->deadline = deadline;
    it->planned_in = m->passes;
    if (deadline > m->now || deadline == TW_NEVER) {
        it->earliest = round_up(m, deadline);
        it->latest = last_allowed(m, it);
    } else {
        it->earliest = may_fire_at_once ? m->now : round_up(m, saturating_add(m->now, 1));
        it->latest = it->earliest;
    }
}

static void model_start(model *m, item *it, tw_ns deadline, tw_ns period)
{
    if (it->pending)
        m->counts.moved++;
    else
        m->counts.started++;
    it->pending = true;
    it->period = period;
    plan(m, it, deadline, !m->advancing);
}

static void cancel(model *m, item *it)
{
    expect(tw_timer_cancel(m->queue, &it->timer) == it->pending);
    m->counts.cancelled += it->pending;
    it->pending = false;
}

static void check_item(model *m, const item *it)
{
    expect(tw_timer_pending(&it->timer) == it->pending);
    expect(tw_timer_period(&it->timer) == it->period);
    expect(tw_timer_deadline(&it->timer) == (it->pending ? it->deadline : TW_NEVER));
    if (it->pending && it->deadline != TW_NEVER) {
        const tw_ns remaining = it->deadline > m->now ? it->deadline - m->now : 0;

        expect(tw_timer_remaining(m->queue, &it->timer) == remaining);
        expect(tw_queue_next_wake(m->queue) <= it->latest);
    }
}

static void check_state(model *m)
{
    size_t pending = 0;
    bool alive = false;

    for (const item *it = m->items; it < m->items + ITEMS; it++) {
        check_item(m, it);
        pending += it->pending;
        alive = alive || (it->pending && !it->background);
    }
    expect(tw_queue_now(m->queue) == m->now);
    expect(tw_queue_count(m->queue) == pending);
    expect(m->alive == alive);
}

static void on_alive(bool alive, void *context)
{
    model *const m = context;

    expect(alive != m->alive);
    m->alive = alive;
}

static tw_ns choose_duration(model *m)
{
    const tw_ns duration = script_magnitude(&m->script, m->span_bits);

    switch (script_choose(&m->script, 8)) {
    case 0:
        return 0;
    case 1:
        return round_down(m, duration);
    case 2:
        return script_choose(&m->script, 16) * (m->tick / 4);
    default:
        return duration;
    }
}

static void start_somehow(model *m, item *it)
{
    const tw_ns delay = choose_duration(m);
    const tw_ns period = script_choose(&m->script, 2) == 1 ? choose_duration(m) : 0;
    const tw_ns later = saturating_add(m->now, delay);
    const tw_ns any_time = script_choose(&m->script, 4) == 1 ? delay : later;

    switch (script_choose(&m->script, 4)) {
    case 0:
        tw_timer_start(m->queue, &it->timer, delay, period);
        model_start(m, it, later, period);
        break;
    case 1:
        tw_timer_start_at(m->queue, &it->timer, any_time, period);
        model_start(m, it, any_time, period);
        break;
    case 2:
        tw_timer_extend(m->queue, &it->timer, delay);
        model_start(m, it, later, it->period);
        break;
    default:
        tw_timer_extend_at(m->queue, &it->timer, any_time);
        model_start(m, it, any_time, it->period);
    }
}

/* Any call that a callback may make too. */
static void change_something(model *m)
{
    item *const it = &m->items[script_choose(&m->script, ITEMS)];

    switch (script_choose(&m->script, 16)) {
    case 0:
    case 1:
        cancel(m, it);
        break;
    case 2:
        it->period = choose_duration(m);
        tw_timer_set_period(&it->timer, it->period);
        break;
    case 3:
        it->policy = (tw_missed)script_choose(&m->script, 3);
        tw_timer_set_missed_policy(&it->timer, it->policy);
        break;
    case 4:
        it->slack = script_choose(&m->script, 2) == 1 ? choose_duration(m) : 0;
        tw_timer_set_slack(&it->timer, it->slack);
        break;
    case 5:
        it->background = script_choose(&m->script, 2) == 1;
        tw_timer_set_background(m->queue, &it->timer, it->background);
        break;
    default:
        start_somehow(m, it);
    }
    check_state(m);
}

/* The periods that a timer with no slack skips. Its own wait is excused, if under a period. */
static uint64_t periods_to_skip(const model *m, const item *it, tw_ns planned)
{
    const bool excused =
        it->period >= m->tick && planned > it->deadline && planned - it->deadline < it->period;
    const uint64_t stalled = (m->now - (excused ? planned : it->deadline)) / it->period;
    const tw_ns next = saturating_add(it->deadline + stalled * it->period, it->period);
    const bool next_has_come = round_up(m, next) <= m->now && next != TW_NEVER;

    return stalled + (stalled > 0 && it->policy == TW_MISSED_SKIP && next_has_come);
}

/* Slack lets the queue choose when a call is planned, so its count may be anywhere in a range. */
static void check_missed(model *m, const item *it, uint64_t missed)
{
    const uint64_t most = (m->now - it->deadline) / it->period;

    if (it->policy == TW_MISSED_BURST)
        expect(missed == 0);
    else if (it->earliest == it->latest && it->slack == 0)
        expect(missed == periods_to_skip(m, it, round_down(m, it->earliest)));
    else
        expect(missed <= most && missed + 1 >= most);

    /* A call that comes on time skips nothing, unless it was planned a period late. */
    if (m->now == it->latest && it->period >= m->tick && it->latest - it->deadline < it->period)
        expect(missed == 0);
}

static void plan_next_period(model *m, item *it, uint64_t missed)
{
    const bool restarts = missed > 0 && it->policy == TW_MISSED_DELAY;
    const tw_ns from = restarts ? m->now : it->deadline + missed * it->period;
    const tw_ns next = saturating_add(from, it->period);

    /* Only a burst that is still a period behind is sure not to wait for its tick. */
    const bool far_behind = next <= m->now && (m->now - next >= it->period || it->period < m->tick);

    plan(m, it, next, true);
    if (next <= m->now && !far_behind)
        it->latest = later_of(m->now, last_allowed(m, it));
}

static void check_call_is_due(model *m, const item *it)
{
    expect(it->pending && it->deadline != TW_NEVER);
    expect(m->now >= it->earliest);
    expect(tw_queue_due(m->queue) == it->deadline);
    if (m->advancing)
        expect(m->now <= it->latest || m->now == m->advance_from);
    else
        expect(it->planned_in != m->passes && !m->broken);
}

/* The periods skipped before this call. The timer's own count stops at 32 bits. */
static uint64_t newly_missed(model *m, const tw_timer *timer)
{
    tw_stats stats;

    tw_queue_stats(m->queue, &stats);

    const uint64_t missed = stats.missed - m->counts.missed;

    /* Once the total has saturated, it no longer tells what each call skipped. */
    if (stats.missed == UINT64_MAX)
        m->script.left = 0;
    expect(tw_timer_missed(timer) == (missed < UINT32_MAX ? missed : UINT32_MAX));
    return missed;
}

static void on_timer(tw_queue *queue, tw_timer *timer)
{
    model *const m = tw_queue_data(queue);
    item *const it = timer->data;
    const uint64_t missed = newly_missed(m, timer);

    expect(tw_queue_now(queue) >= m->now);
    m->now = tw_queue_now(queue);
    check_call_is_due(m, it);
    m->calls++;
    m->counts.fired++;

    it->pending = it->period != 0;
    if (it->pending) {
        check_missed(m, it, missed);
        plan_next_period(m, it, missed);
    } else {
        expect(missed == 0);
    }
    m->counts.missed = saturating_add(m->counts.missed, missed);
    check_state(m);

    while (script_choose(&m->script, 4) == 1)
        change_something(m);
    if (script_choose(&m->script, 16) == 1) {
        tw_queue_break(queue);
        m->broken = true;
    }
    if (++it->calls % MAX_CALLS == 0)
        cancel(m, it);
}

static void check_nothing_is_left(model *m)
{
    for (const item *it = m->items; it < m->items + ITEMS; it++) {
        const bool due = it->pending && it->latest <= m->now && it->latest != TW_NEVER;

        expect(!due || (!m->advancing && it->planned_in == m->passes));
    }
}

static void run(model *m)
{
    m->passes++;
    m->calls = 0;
    m->broken = false;

    const size_t calls = tw_queue_run(m->queue);

    expect(calls == m->calls && calls <= m->budget);
    if (m->budget == SIZE_MAX && !m->broken)
        check_nothing_is_left(m);
}

static void advance(model *m, tw_ns by)
{
    const tw_ns target = saturating_add(m->now, by);

    m->advancing = true;
    m->advance_from = m->now;
    expect(tw_queue_advance(m->queue, by) == 0);
    expect(m->now <= target);
    m->now = target;
    check_nothing_is_left(m);
    m->advancing = false;
}

static void jump(model *m, tw_ns by)
{
    expect(tw_queue_jump(m->queue, by) == 0);
    m->now = saturating_add(m->now, by);
}

static void check_counts(model *m)
{
    tw_stats stats;

    tw_queue_stats(m->queue, &stats);
    expect(stats.started == m->counts.started);
    expect(stats.moved == m->counts.moved);
    expect(stats.fired == m->counts.fired);
    expect(stats.cancelled == m->counts.cancelled);
    expect(stats.missed == m->counts.missed);
}

static void set_up(model *m)
{
    static const tw_ns ticks[] = {TW_US(1), 1024, 333333, TW_MS(1), TW_SEC(3600)};

    m->tick = ticks[script_choose(&m->script, sizeof ticks / sizeof ticks[0])];
    m->budget = script_choose(&m->script, 2) == 1 ? 1 + script_choose(&m->script, 4) : SIZE_MAX;
    m->span_bits = 12 + script_choose(&m->script, 53);

    const tw_queue_options options = {
        .tick = m->tick, .budget = m->budget, .clock = TW_CLOCK_MANUAL, .data = m};

    expect(tw_queue_new(&m->queue, &options) == 0);
    expect(tw_queue_watch(m->queue, on_alive, m) == 0);
    for (item *it = m->items; it < m->items + ITEMS; it++)
        tw_timer_init(&it->timer, on_timer, it);
}

const char *play_queue_script(const uint8_t *bytes, size_t size)
{
    model the_model = {.script = {.bytes = bytes, .left = size}};
    model *const m = &the_model;

    set_up(m);
    while (!script_over(&m->script)) {
        const unsigned choice = script_choose(&m->script, 10);

        if (choice == 0)
            jump(m, choose_duration(m));
        else if (choice == 1)
            advance(m, choose_duration(m));
        else if (choice <= 3)
            run(m);
        else
            change_something(m);
        check_state(m);
    }
    check_counts(m);
    tw_queue_free(m->queue);
    return m->script.failure;
}
