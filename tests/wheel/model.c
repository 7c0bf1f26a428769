/* The wheel's contract as a plain sorted array, checked against the wheel after every call. */
#include "model.h"
#include "invariants.h"

#include <string.h>

#include "../../src/wheel/layout.h"
#include "../../src/wheel/private.h"

/* A few items get most calls, so that they meet often. The rest are more than a batch of moves. */
enum { FEW = 24, ITEMS = 800 };

typedef struct {
    tw_entry entry;
    bool pending;
    uint64_t deadline;
    bool extended;       /* so its place among equal deadlines is open */
    uint64_t distance;   /* the furthest ahead that it has been since it was started */
    unsigned started_in; /* the advance that was the latest when it was started */
    unsigned shown_in;   /* the latest walk that showed it */
    tw_entry when_idle;  /* an idle entry may have been freed, so the wheel may not change it */
} item;

typedef struct {
    test_script script;
    tw_wheel *wheel;
    uint64_t now;
    uint64_t caught_up;    /* the latest time at which no work was left */
    unsigned span_bits;    /* the largest magnitude of this script's times */
    bool asks_for_wakeups; /* after every call */

    item items[ITEMS];
    item *sorted[ITEMS]; /* by deadline, then by start */
    size_t count;

    unsigned advances;
    size_t expiries; /* in the advance in progress */
    bool broken;     /* by tw_wheel_break() */

    unsigned walks;
    size_t shown; /* in the walk in progress */

    size_t first_unshown; /* in `sorted`, during a search */
    size_t to_reject;     /* before that search accepts an entry */
    item *accepted;
} model;

#define expect(condition) script_expect(&m->script, condition)

static size_t position_of(const model *m, const item *it)
{
    size_t position = 0;

    while (m->sorted[position] != it)
        position++;
    return position;
}

static void model_remove(model *m, item *it)
{
    if (!it->pending)
        return;

    const size_t position = position_of(m, it);

    m->count--;
    memmove(&m->sorted[position], &m->sorted[position + 1], (m->count - position) * sizeof(item *));
    it->pending = false;
    it->when_idle = it->entry;
}

static bool is_untouched_if_idle(const item *it)
{
    return it->pending || memcmp(&it->entry, &it->when_idle, sizeof it->entry) == 0;
}

static void model_start(model *m, item *it, uint64_t deadline, bool extended)
{
    it->extended = extended && it->pending;
    model_remove(m, it);
    it->pending = true;
    it->deadline = deadline > m->now ? deadline : m->now;
    it->started_in = m->advances;
    if (!it->extended || it->deadline - m->caught_up > it->distance)
        it->distance = it->deadline - m->caught_up;

    size_t position = m->count++;

    for (; position > 0 && m->sorted[position - 1]->deadline > it->deadline; position--)
        m->sorted[position] = m->sorted[position - 1];
    m->sorted[position] = it;
}

static void check_next_wake(model *m)
{
    const uint64_t earliest = m->count > 0 ? m->sorted[0]->deadline : TW_NEVER;
    const uint64_t wake = tw_wheel_next_wake(m->wheel);

    expect(wake <= earliest);
    expect(earliest <= m->now || tw__wheel_earliest_expiry(m->wheel) <= earliest);
    expect((wake == TW_NEVER) == (earliest == TW_NEVER));
}

static void check_state(model *m)
{
    /* Asking for the wake-up tidies the wheel, so the untidy states need scripts that never ask. */
    if (m->asks_for_wakeups)
        check_next_wake(m);

    const char *const broken = broken_wheel_invariant(m->wheel);

    script_check(&m->script, broken == NULL, broken);
    expect(tw_wheel_now(m->wheel) == m->now);
    expect(tw_wheel_count(m->wheel) == m->count);
}

static item *choose_item(model *m)
{
    if (script_choose(&m->script, 4) != 0)
        return &m->items[script_choose(&m->script, FEW)];
    return &m->items[script_magnitude(&m->script, 16) % ITEMS];
}

static uint64_t choose_time(model *m)
{
    const uint64_t span = script_magnitude(&m->script, m->span_bits);

    switch (script_choose(&m->script, 16)) {
    case 0:
        return m->now > span ? m->now - span : 0;
    case 1:
    case 2:
    case 3:
        return choose_item(m)->deadline;
    case 4:
        return saturating_add(choose_item(m)->deadline, span);
    case 5:
        return saturating_add(m->now | span, 1);
    default:
        return saturating_add(m->now, span);
    }
}

static uint64_t choose_deadline(model *m)
{
    return script_choose(&m->script, 32) == 1 ? TW_NEVER : choose_time(m);
}

static void start(model *m, item *it, uint64_t deadline, bool extend)
{
    expect(is_untouched_if_idle(it));

    const uint64_t wake = tw__wheel_earliest_wake(m->wheel);
    const bool tries_quietly = (it - m->items) % 2 == 0;

    if (extend)
        tw_wheel_extend(m->wheel, &it->entry, deadline);
    else if (tries_quietly && tw__wheel_start_quietly(m->wheel, &it->entry, deadline))
        expect(tw__wheel_earliest_wake(m->wheel) == wake);
    else
        tw_wheel_start(m->wheel, &it->entry, deadline);
    model_start(m, it, deadline, extend);
    expect(tw_entry_pending(&it->entry));
    expect(tw_entry_deadline(&it->entry) == it->deadline);
}

static void start_the_rest(model *m)
{
    const uint64_t first = choose_time(m);
    const uint64_t spread = script_magnitude(&m->script, 18) + 1;
    const bool extend = script_choose(&m->script, 4) == 0;

    for (size_t i = FEW; i < ITEMS; i++)
        start(m, &m->items[i], saturating_add(first, i * 7919 % spread), extend);
}

static void cancel(model *m, item *it)
{
    expect(tw_wheel_cancel(m->wheel, &it->entry) == it->pending);
    expect(!tw_entry_pending(&it->entry));
    model_remove(m, it);
}

static void on_shown(tw_entry *entry, void *context)
{
    model *const m = context;
    item *const it = (item *)entry;

    expect(it->pending && it->shown_in != m->walks);
    it->shown_in = m->walks;
    m->shown++;
}

static void walk_all(model *m)
{
    m->walks++;
    m->shown = 0;
    expect(tw_wheel_each(m->wheel, on_shown, m) == m->count);
    expect(m->shown == m->count);
}

static void on_cleared(tw_entry *entry, void *context)
{
    model *const m = context;
    item *const it = (item *)entry;

    expect(it->pending && !tw_entry_pending(entry));
    model_remove(m, it);
    if (m->count < FEW && script_choose(&m->script, 8) == 1)
        walk_all(m);
}

static void clear(model *m)
{
    tw_wheel_clear(m->wheel, on_cleared, m);
    expect(m->count == 0);
}

/* The table in the comment on tw_wheel_find(). */
static uint64_t widest_slot(uint64_t distance)
{
    unsigned level = 0;

    while (level < LEVELS - 1 && distance > slot_width(level + 1))
        level++;
    return slot_width(level);
}

static void on_previewed(tw_entry *entry, void *context)
{
    model *const m = context;

    on_shown(entry, m);
    expect(tw_entry_deadline(entry) <= m->now);
}

static void preview(model *m)
{
    const size_t limit = (size_t)script_magnitude(&m->script, 10);

    m->walks++;
    m->shown = 0;

    const size_t shown = tw_wheel_preview(m->wheel, m->now, limit, on_previewed, m);

    expect(shown == m->shown && shown <= limit);
    if (limit == 0 || m->count == 0)
        return;

    const item *const first = m->sorted[0];
    const bool needs_no_move = widest_slot(first->distance) == 1;

    if (first->deadline <= m->now && needs_no_move && first->started_in != m->advances)
        expect(shown > 0);
}

/* Whether no entry must expire before this one, apart from those that `walk` has shown. */
static bool is_next_in_order(const model *m, const item *it, unsigned walk)
{
    for (size_t i = 0; m->sorted[i] != it; i++) {
        const item *const ahead = m->sorted[i];

        if (ahead->shown_in == walk)
            continue;
        if (ahead->deadline != it->deadline || !(ahead->extended || it->extended))
            return false;
    }
    return true;
}

static bool on_offered(tw_entry *entry, void *context)
{
    model *const m = context;
    item *const it = (item *)entry;

    if (!expect(it->pending && it->shown_in != m->walks && m->accepted == NULL))
        return true;
    while (m->sorted[m->first_unshown]->shown_in == m->walks)
        m->first_unshown++;

    const uint64_t soonest = m->sorted[m->first_unshown]->deadline;
    const uint64_t width = it->deadline == TW_NEVER ? 1 : widest_slot(it->distance);

    expect(it->deadline - soonest < width);
    if (width == 1 && it != m->sorted[m->first_unshown])
        expect(is_next_in_order(m, it, m->walks));
    on_shown(entry, m);
    if (m->shown > m->to_reject)
        m->accepted = it;
    return m->accepted != NULL;
}

static item *find(model *m, size_t to_reject)
{
    m->walks++;
    m->shown = 0;
    m->first_unshown = 0;
    m->to_reject = to_reject;
    m->accepted = NULL;

    item *const found = (item *)tw_wheel_find(m->wheel, on_offered, m);

    expect(found == m->accepted);
    expect(found != NULL ? tw_entry_pending(&found->entry) : m->shown == m->count);

    /* A search leaves no mark on an empty slot, for the next search to meet again. */
    if (found == NULL && m->count == 0)
        expect(tw__wheel_earliest_wake(m->wheel) == TW_NEVER);
    return found;
}

static void evict_some(model *m)
{
    for (unsigned left = script_choose(&m->script, 8); left > 0; left--) {
        item *const first = find(m, 0);

        if (first != NULL)
            cancel(m, first);
    }
}

/* Any call that a callback may make too. */
static void change_something(model *m)
{
    const unsigned choice = script_choose(&m->script, 256);
    item *const it = choose_item(m);

    if (choice < 50)
        cancel(m, it);
    else if (choice < 53)
        walk_all(m);
    else if (choice < 56)
        preview(m);
    else if (choice < 60)
        check_next_wake(m);
    else if (choice < 72)
        find(m, (size_t)script_magnitude(&m->script, 12));
    else if (choice < 75)
        evict_some(m);
    else if (choice < 254)
        start(m, it, choose_deadline(m), choice >= 170);
    else if (choice == 254)
        start_the_rest(m);
    else
        clear(m);
    check_state(m);
}

static void on_expiry(tw_entry *entry, void *context)
{
    model *const m = context;
    item *const it = (item *)entry;

    if (!expect(it->pending))
        return;
    expect(!tw_entry_pending(entry));
    expect(it->deadline <= m->now);
    expect(it->started_in != m->advances);
    expect(is_next_in_order(m, it, m->walks + 1));
    expect(!m->broken);
    model_remove(m, it);
    m->expiries++;

    /* The callbacks of the rest would use the whole script up, and most of the time. */
    if (it >= &m->items[FEW] && m->count > FEW)
        return;
    check_state(m);
    while (script_choose(&m->script, 3) == 1)
        change_something(m);
    if (script_choose(&m->script, 4) == 1)
        start(m, it, choose_deadline(m), false);
    if (script_choose(&m->script, 16) == 1) {
        tw_wheel_break(m->wheel);
        m->broken = true;
    }
}

static void check_nothing_is_left(model *m)
{
    m->caught_up = m->now;
    for (size_t i = 0; i < m->count && m->sorted[i]->deadline <= m->now; i++)
        expect(m->sorted[i]->started_in == m->advances);
    if (m->count == 0 || m->sorted[0]->deadline > m->now)
        expect(tw_wheel_next_wake(m->wheel) > m->now);
}

static void model_move_time(model *m, uint64_t to)
{
    if (to > m->now)
        m->now = to < TW_NEVER ? to : TW_NEVER - 1;
}

static void model_begin_advance(model *m, uint64_t to)
{
    model_move_time(m, to);
    m->advances++;
    m->expiries = 0;
    m->broken = false;
}

static void advance(model *m, uint64_t to, size_t budget)
{
    model_begin_advance(m, to);
    if (tw_wheel_advance(m->wheel, to, budget, on_expiry, m)) {
        check_nothing_is_left(m);
    } else {
        expect(budget != 0 || m->broken);
        expect(tw_wheel_next_wake(m->wheel) <= m->now);
    }
    expect(budget == 0 || m->expiries <= budget);
    check_state(m);
}

static void advance_somewhere(model *m)
{
    const bool limited = script_choose(&m->script, 2) == 1;
    const size_t budget = limited ? (size_t)script_magnitude(&m->script, 9) + 1 : 0;

    if (script_choose(&m->script, 4) == 0)
        advance(m, saturating_add(m->now, script_magnitude(&m->script, m->span_bits)), budget);
    else if (tw_wheel_next_wake(m->wheel) != TW_NEVER)
        advance(m, tw_wheel_next_wake(m->wheel) - script_choose(&m->script, 2), budget);
}

static size_t refill(void *context)
{
    model *const m = context;
    const size_t budget = script_choose(&m->script, 4);

    check_state(m);
    m->broken = budget == 0;
    return budget;
}

static void advance_with_refills(model *m)
{
    const uint64_t to = choose_time(m);

    model_begin_advance(m, to);
    if (tw__wheel_advance_refilling(m->wheel, to, 1, on_expiry, refill, m))
        check_nothing_is_left(m);
    else
        expect(m->broken);
}

static void set_time(model *m)
{
    const uint64_t to = choose_time(m);

    tw__wheel_set_time(m->wheel, to);
    model_move_time(m, to);
    if (tw__wheel_earliest_wake(m->wheel) > m->now)
        m->caught_up = m->now;
}

static uint64_t same_deadline(tw_entry *entry, void *context)
{
    model *const m = context;
    item *const it = (item *)entry;

    on_shown(entry, m);
    expect(tw_entry_deadline(entry) == it->deadline);
    if (it->deadline < m->now)
        it->deadline = m->now;
    it->distance = it->deadline - m->now;
    return tw_entry_deadline(entry);
}

static void rewind_time(model *m)
{
    m->now -= script_magnitude(&m->script, m->span_bits) % (m->now + 1);
    m->caught_up = m->now;
    m->walks++;
    tw__wheel_rewind(m->wheel, m->now, NULL, 0, same_deadline, m);
}

/* The calls that only the queue makes. */
static void move_time_privately(model *m)
{
    const unsigned choice = script_choose(&m->script, 8);

    if (choice < 3)
        advance_with_refills(m);
    else if (choice < 7)
        set_time(m);
    else
        rewind_time(m);
    check_state(m);
}

const char *play_wheel_script(const uint8_t *bytes, size_t size)
{
    static unsigned char memory[TW_WHEEL_MAX_SIZE];
    static model the_model;
    model *const m = &the_model;

    *m = (model){.script = {.bytes = bytes, .left = size}};
    m->span_bits = 1 + script_choose(&m->script, 64);
    m->asks_for_wakeups = script_choose(&m->script, 2) == 1;
    m->now = script_magnitude(&m->script, 64);
    if (script_choose(&m->script, 8) == 1)
        m->now = ~m->now;
    memset(memory, 0xa5, sizeof memory);
    m->wheel = tw_wheel_init(memory, sizeof memory, m->now);
    if (m->now == TW_NEVER)
        m->now--;
    m->caught_up = m->now;

    while (!script_over(&m->script)) {
        const unsigned choice = script_choose(&m->script, 32);

        if (choice < 10)
            advance_somewhere(m);
        else if (choice == 10)
            move_time_privately(m);
        else
            change_something(m);
    }

    advance(m, TW_NEVER, 0);
    expect(m->count == 0 || m->sorted[0]->deadline == TW_NEVER);
    clear(m);
    for (size_t i = 0; i < ITEMS; i++)
        expect(is_untouched_if_idle(&m->items[i]));
    return m->script.failure;
}
