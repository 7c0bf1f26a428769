/* The queue's contract as plain arithmetic on a few timers, checked after every call. */
#include "plans.h"

#include <errno.h>
#include <time.h>

static void model_start(model *m, item *it, tw_ns deadline, tw_ns period)
{
    if (it->pending)
        m->counts.moved++;
    else
        m->counts.started++;
    it->pending = true;
    it->period = period;
    it->has_begun = false;
    plan(m, it, deadline, !m->advancing);
}

/* An extend continues a series, unless a step back has come that the plans have yet to follow. */
static void model_extend(model *m, item *it, tw_ns deadline)
{
    const bool has_begun = it->pending && it->has_begun && m->stepped_from == 0;

    model_start(m, it, deadline, it->period);
    it->has_begun = has_begun;
}

static void cancel(model *m, item *it)
{
    expect(tw_timer_cancel(m->queue, &it->timer) == it->pending);
    m->counts.cancelled += it->pending;
    it->pending = false;
}

/* `wait` is how long it is until the descriptor is readable, or 0 if that does not matter. */
static void check_item(model *m, const item *it, tw_ns wait)
{
    expect(tw_timer_pending(&it->timer) == it->pending);
    expect(tw_timer_background(&it->timer) == it->background);
    expect(tw_timer_period(&it->timer) == it->period);
    expect(tw_timer_deadline(&it->timer) == (it->pending ? it->deadline : TW_NEVER));
    if (it->pending && it->deadline != TW_NEVER) {
        const tw_ns remaining = it->deadline > m->now ? it->deadline - m->now : 0;

        expect(tw_timer_remaining(m->queue, &it->timer) == remaining);
        expect(m->stepped_from != 0 || tw_queue_next_wake(m->queue) <= it->latest);
        expect(wait == 0 || saturating_add(m->now, wait) <= it->latest);
    }
}

static void check_state(model *m)
{
    size_t pending = 0;
    bool alive = false;

    /* The descriptor comes first, as a call may put it right. No timerfd can be set to time 0. */
    const bool watches = m->fd >= 0 && !m->running && m->now > 0;
    const tw_ns wait = watches ? m->clock.time_until_readable(m->fd) : 0;

    expect(tw_queue_now(m->queue) == m->now);
    for (const item *it = m->items; it < m->items + ITEMS; it++) {
        check_item(m, it, wait);
        pending += it->pending;
        alive = alive || (it->pending && !it->background);
    }
    expect(tw_queue_count(m->queue) == pending);
    expect(m->alive == alive);
}

static void on_alive(bool alive, void *context)
{
    model *const m = context;

    expect(alive != m->alive);
    m->alive = alive;
}

static void on_slow(const tw_slow_call *call, void *context)
{
    model *const m = context;

    expect(call->data == m->slow_item && call->took == m->slow_took);
    m->slow_item = NULL;
}

static void mark_visit(const tw_timer *timer, void *context)
{
    const item *const it = timer->data;
    unsigned *const visits = context;

    visits[it->index]++;
}

static bool is_wanted(const tw_timer *timer, void *wanted)
{
    return timer == wanted;
}

/* These checks go through the whole wheel, which is too slow to do after every call. */
static void check_listing(model *m)
{
    unsigned visits[ITEMS] = {0};

    expect(tw_queue_each(m->queue, mark_visit, visits) == tw_queue_count(m->queue));
    for (size_t i = 0; i < ITEMS; i++)
        expect(visits[i] == m->items[i].pending);

    item *const it = &m->items[script_choose(&m->script, ITEMS)];

    expect(tw_queue_find(m->queue, is_wanted, &it->timer) == (it->pending ? &it->timer : NULL));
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
    const tw_ns earlier = tw_ns_sub(m->now, delay);
    const tw_ns any_time =
        (tw_ns[]){later, later, later, delay, earlier}[script_choose(&m->script, 5)];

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
        model_extend(m, it, later);
        break;
    default:
        /* The queue would take this for an extend that came before a step it has not seen. */
        if (it->has_begun)
            tw_queue_now(m->queue);
        tw_timer_extend_at(m->queue, &it->timer, any_time);
        model_extend(m, it, any_time);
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
    case 6:
        if (script_choose(&m->script, 8) == 1)
            check_listing(m);
        break;
    default:
        start_somehow(m, it);
    }
    check_state(m);
}

static bool is_negative(tw_ns distance)
{
    return distance > INT64_MAX && distance != TW_NEVER;
}

/* Returns how much time passed: a system's clock ends where its time_t does. */
static tw_ns pass_time(model *m, tw_ns by)
{
    const tw_ns end_of_time = sizeof(time_t) < sizeof(int64_t) ? TW_SEC(INT32_MAX) : INT64_MAX;

    if (m->clock.kind == TW_CLOCK_MANUAL) {
        by = by < TW_NEVER - m->now ? by : TW_NEVER - m->now;
        expect(tw_queue_jump(m->queue, by) == (is_negative(by) ? -EINVAL : 0));
        by = is_negative(by) ? 0 : by;
    } else {
        by = by < end_of_time - m->now ? by : 0;
        m->clock.advance(by);
    }
    m->now += by;
    return by;
}

/* Steps the wall clock back, and perhaps starts a timer before the queue has seen that. */
static void step_back(model *m)
{
    const tw_ns to = tw_ns_sub(m->now, choose_duration(m));

    if (to == m->now)
        return;
    if (m->now > m->stepped_from)
        m->stepped_from = m->now;
    m->step_size = saturating_add(m->step_size, m->now - to);
    m->clock.set_wall(to);
    m->now = to;
    m->broken = true;
    if (!m->running)
        follow_step_back(m);
    if (script_choose(&m->script, 2) == 1)
        start_somehow(m, &m->items[script_choose(&m->script, ITEMS)]);
}

/* Moves the clock in some way, unseen by the queue. Returns the time that really passed. */
static tw_ns disturb_clock(model *m)
{
    const unsigned choice = m->clock.kind == TW_CLOCK_WALL ? script_choose(&m->script, 4) : 0;

    if (choice >= 2) {
        step_back(m);
        return 0;
    }
    if (choice == 0)
        return pass_time(m, choose_duration(m));

    const tw_ns step = choose_duration(m);

    m->now += step < TW_SEC(INT32_MAX) && m->now < TW_SEC(INT32_MAX) - step ? step : 0;
    m->clock.set_wall(m->now);
    return 0;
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

static void on_timer(tw_queue *queue, tw_timer *timer)
{
    model *const m = tw_queue_data(queue);
    item *const it = timer->data;
    tw_ns took = 0;

    expect(m->slow_item == NULL);
    expect(tw_queue_now(queue) >= m->now);
    m->now = tw_queue_now(queue);
    check_call_is_due(m, it);
    m->calls++;
    m->counts.fired++;
    m->counts.lateness_sum = saturating_add(m->counts.lateness_sum, m->now - it->deadline);

    follow_call(m, it);
    check_state(m);

    while (script_choose(&m->script, 4) == 1)
        change_something(m);
    while (!m->advancing && script_choose(&m->script, 8) == 1) {
        took += disturb_clock(m);
        if (script_choose(&m->script, 2) == 0)
            break;
        check_state(m);
        change_something(m);
    }
    if (script_choose(&m->script, 16) == 1) {
        tw_queue_break(queue);
        m->broken = true;
    }
    if (++it->calls % MAX_CALLS == 0)
        cancel(m, it);
    if (m->has_slow_hook && took >= m->slow_threshold) {
        m->slow_item = it;
        m->slow_took = took;
    }
}

static void check_nothing_is_left(model *m, tw_ns by)
{
    for (const item *it = m->items; it < m->items + ITEMS; it++) {
        const bool due = it->pending && it->latest <= by && it->latest != TW_NEVER;

        expect(!due || (!m->advancing && it->planned_in == m->passes));
    }
}

static void run(model *m)
{
    const tw_ns began = m->now;

    m->passes++;
    m->calls = 0;
    m->broken = false;
    m->running = true;

    const size_t calls = tw_queue_run(m->queue);

    m->running = false;
    expect(calls == m->calls && (calls <= m->budget || m->budget == 0));
    expect(m->slow_item == NULL);
    if (m->budget == SIZE_MAX && !m->broken)
        check_nothing_is_left(m, began);
    if (m->stepped_from != 0)
        follow_step_back(m);
}

static void advance(model *m, tw_ns by)
{
    const tw_ns target = saturating_add(m->now, by);

    if (is_negative(by)) {
        expect(tw_queue_advance(m->queue, by) == -EINVAL);
        return;
    }
    m->advancing = true;
    m->advance_from = m->now;
    expect(tw_queue_advance(m->queue, by) == 0);
    expect(m->now <= target);
    m->now = target;
    check_nothing_is_left(m, target);
    m->advancing = false;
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
    expect(stats.lateness_sum == m->counts.lateness_sum);
}

static void set_up(model *m)
{
    static const tw_ns ticks[] = {TW_US(1), 1024, 333333, TW_MS(1), TW_SEC(3600)};

    m->tick = ticks[script_choose(&m->script, sizeof ticks / sizeof ticks[0])];
    m->budget = script_choose(&m->script, 2) == 1 ? script_choose(&m->script, 5) : SIZE_MAX;
    m->span_bits = 12 + script_choose(&m->script, 53);

    const tw_queue_options options = {
        .tick = m->tick, .budget = m->budget, .clock = m->clock.kind, .data = m};

    expect(tw_queue_new(&m->queue, &options) == 0);
    expect(tw_queue_watch(m->queue, on_alive, m) == 0);
    m->fd = m->clock.time_until_readable != NULL ? tw_queue_fd(m->queue) : -1;
    m->now = tw_queue_now(m->queue);

    m->has_slow_hook = script_choose(&m->script, 2) == 1;
    m->slow_threshold = choose_duration(m);
    if (m->has_slow_hook)
        tw_queue_on_slow(m->queue, m->slow_threshold, on_slow, m);

    for (size_t i = 0; i < ITEMS; i++) {
        m->items[i].index = i;
        tw_timer_init(&m->items[i].timer, on_timer, &m->items[i]);
    }
}

const char *play_queue_script_on(model_clock clock, const uint8_t *bytes, size_t size)
{
    model the_model = {.script = {.bytes = bytes, .left = size}, .clock = clock};
    model *const m = &the_model;

    set_up(m);
    while (!script_over(&m->script)) {
        const unsigned choice = script_choose(&m->script, 10);

        if (choice == 0 && clock.kind == TW_CLOCK_MANUAL)
            advance(m, choose_duration(m));
        else if (choice <= 1)
            disturb_clock(m);
        else if (choice > 3)
            change_something(m);

        /* A pass may be the first to see that the clock has moved. */
        if (choice <= 3 && (choice > 1 || script_choose(&m->script, 2) == 1))
            run(m);
        check_state(m);
    }
    check_counts(m);
    tw_queue_free(m->queue);
    return m->script.failure;
}
