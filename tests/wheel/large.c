/*
 * A large wheel links a cancelled entry's neighbours late. None of that may show, so each entry
 * here is scribbled on as soon as it is idle, as freeing and reusing its memory would.
 */
#include <string.h>

#include <tickwheel/wheel.h>

#include "support/random.h"
#include "support/test.h"

enum { ITEMS = 100000, GROUPS = 50, NEAR = 100, FAR = 5000, VERY_FAR = 1000000, SCRIBBLE = 0xa5 };

typedef struct {
    tw_entry entry;
    bool pending;
    uint64_t deadline;
    uint64_t order; /* of its latest start */
} item;

static item items[ITEMS];
static tw_wheel *wheel;
static uint64_t starts;
static uint64_t latest_deadline;
static uint64_t latest_order;

static void start(item *it, uint64_t deadline)
{
    if (!it->pending)
        it->entry = (tw_entry){0};
    tw_wheel_start(wheel, &it->entry, deadline);
    it->pending = true;
    it->deadline = deadline;
    it->order = ++starts;
}

static void discard(item *it)
{
    assert_true(it->pending);
    assert_false(tw_entry_pending(&it->entry));
    it->pending = false;
    memset(&it->entry, SCRIBBLE, sizeof it->entry);
}

static void cancel(item *it)
{
    if (!it->pending)
        return;
    assert_true(tw_wheel_cancel(wheel, &it->entry));
    discard(it);
}

/* Items that are GROUPS apart share a deadline, and so are neighbours in a list. */
static void fill(uint64_t first_deadline)
{
    wheel = tw_wheel_new(0);
    latest_deadline = 0;
    memset(items, 0, sizeof items);
    for (size_t i = 0; i < ITEMS; i++)
        start(&items[i], first_deadline + i % GROUPS * 1031);
}

static void on_expiry(tw_entry *entry, void *context)
{
    item *const it = (item *)entry;

    (void)context;
    discard(it);
    assert_true(it->deadline <= tw_wheel_now(wheel));
    assert_true(it->deadline >= latest_deadline);
    assert_true(it->deadline > latest_deadline || it->order > latest_order);
    latest_deadline = it->deadline;
    latest_order = it->order;
}

static void expire_all_and_free(void)
{
    unsigned char scribble[sizeof(tw_entry)];

    assert_true(tw_wheel_advance(wheel, TW_NEVER, 0, on_expiry, NULL));
    assert_int_equal(tw_wheel_count(wheel), 0);
    tw_wheel_free(wheel);

    memset(scribble, SCRIBBLE, sizeof scribble);
    for (size_t i = 0; i < ITEMS; i++) {
        assert_false(items[i].pending);
        assert_memory_equal(&items[i].entry, scribble, sizeof scribble);
    }
}

static void neighbours_are_cancelled_in_any_order(void **state)
{
    fill(FAR);

    /* Every order of three places among four, at the head of a list and further in. */
    for (size_t order = 0; order < 64; order++) {
        const size_t first = order % GROUPS + order / 8 * 8 * GROUPS;

        cancel(&items[first + order % 4 * GROUPS]);
        cancel(&items[first + order / 4 % 4 * GROUPS]);
        cancel(&items[first + order / 16 * GROUPS]);
    }
    expire_all_and_free();
}

static void a_list_is_cancelled_from_the_middle_until_it_is_empty(void **state)
{
    fill(FAR);

    const uint64_t wake = tw_wheel_next_wake(wheel);

    for (size_t i = ITEMS / 2; i < ITEMS + ITEMS / 2; i += GROUPS)
        cancel(&items[i % ITEMS]);
    assert_true(tw_wheel_next_wake(wheel) > wake);
    expire_all_and_free();
}

static void assert_pending(tw_entry *entry, void *context)
{
    (void)context;
    assert_true(((item *)entry)->pending);
}

static void a_preview_shows_no_cancelled_entry(void **state)
{
    fill(NEAR);
    cancel(&items[ITEMS / 2]);
    assert_int_equal(tw_wheel_preview(wheel, NEAR, ITEMS, assert_pending, NULL),
                     ITEMS / GROUPS - 1);
    expire_all_and_free();
}

static void cancel_the_next_but_one(tw_entry *entry, void *context)
{
    item *const it = (item *)entry;
    const size_t next_but_one = (size_t)(it - items) + (size_t)2 * GROUPS;

    (void)context;
    discard(it);
    if (next_but_one < ITEMS)
        cancel(&items[next_but_one]);
}

static void a_clear_hands_back_no_cancelled_entry(void **state)
{
    fill(FAR);
    cancel(&items[ITEMS / 2]);
    tw_wheel_clear(wheel, cancel_the_next_but_one, NULL);
    expire_all_and_free();
}

static uint64_t seed;

static size_t choose(size_t count)
{
    return (size_t)random_below(&seed, count);
}

/* Cancels or restarts a few items that began as neighbours, or nearly so. */
static void disturb_a_neighbourhood(void)
{
    static const uint64_t DELAYS[] = {1, NEAR, FAR, VERY_FAR};
    const size_t first = choose(ITEMS);

    for (size_t left = choose(6); left > 0; left--) {
        item *const it = &items[(first + choose(4) * GROUPS) % ITEMS];

        if (choose(3) == 0)
            cancel(it);
        else
            start(it, tw_wheel_now(wheel) + DELAYS[choose(4)]);
    }
}

static void expire_and_disturb(tw_entry *entry, void *context)
{
    on_expiry(entry, context);
    if (choose(4) == 0)
        disturb_a_neighbourhood();
}

static void random_changes_keep_the_order_while_time_moves(void **state)
{
    for (uint64_t run = 1; run <= 4; run++) {
        seed = run;
        fill(run * run * FAR);

        /* Small budgets leave the wheel behind its time, with slots half drained. */
        for (uint64_t now = 0; now < 100000; now += choose(8)) {
            disturb_a_neighbourhood();
            tw_wheel_advance(wheel, now, choose((size_t)run * 20), expire_and_disturb, NULL);
        }
        expire_all_and_free();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_are_cancelled_in_any_order),
        cmocka_unit_test(a_list_is_cancelled_from_the_middle_until_it_is_empty),
        cmocka_unit_test(a_preview_shows_no_cancelled_entry),
        cmocka_unit_test(a_clear_hands_back_no_cancelled_entry),
        cmocka_unit_test(random_changes_keep_the_order_while_time_moves),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
