/* The slab by itself, for what would take too long through a manager: using up a slot. */
#include "manager/slab.h"

#include <errno.h>

#include "support/test.h"

static task_slot *take(task_slab *slab)
{
    assert_int_equal(tw_slab_reserve(slab, 1), 0);
    return tw_slab_take(slab);
}

static void each_use_of_a_slot_has_the_next_generation(void **state)
{
    task_slab slab = {0};

    for (unsigned use = 1; use <= 3000000; use++) {
        task_slot *const slot = take(&slab);

        assert_int_equal(slot->index, 0);
        assert_int_equal(slot->generation, use);
        tw_slab_put(&slab, slot);
    }
    tw_slab_free(&slab);
}

static void a_slot_retires_after_its_last_generation(void **state)
{
    task_slab slab = {0};
    task_slot *const worn = take(&slab);

    worn->generation = SLAB_LAST_GENERATION - 1;
    tw_slab_put(&slab, worn);
    assert_ptr_equal(take(&slab), worn);
    assert_int_equal(worn->generation, SLAB_LAST_GENERATION);
    tw_slab_put(&slab, worn);

    /* Counting the retired slot as spare would make the last of these overrun the chunk. */
    for (size_t i = 1; i <= SLAB_CHUNK_SLOTS; i++)
        assert_int_equal(take(&slab)->index, i);
    assert_int_equal(slab.chunk_count, 2);
    assert_int_equal(worn->generation, SLAB_LAST_GENERATION);
    tw_slab_free(&slab);
}

static void slots_stay_in_place_as_the_slab_grows(void **state)
{
    task_slab slab = {0};
    const task_slot *const first = take(&slab);

    for (size_t i = 1; i < (size_t)5 * SLAB_CHUNK_SLOTS; i++) {
        const task_slot *const slot = take(&slab);

        assert_ptr_equal(slot, slab_at(&slab, i));
    }
    assert_ptr_equal(slab_at(&slab, 0), first);
    tw_slab_free(&slab);
}

static void a_reservation_is_not_lent_twice_but_can_be_returned(void **state)
{
    task_slab slab = {0};

    assert_int_equal(tw_slab_reserve(&slab, SLAB_CHUNK_SLOTS), 0);
    tw_slab_unreserve(&slab, SLAB_CHUNK_SLOTS);
    assert_int_equal(tw_slab_reserve(&slab, SLAB_CHUNK_SLOTS), 0);
    assert_int_equal(slab.chunk_count, 1);
    assert_int_equal(tw_slab_reserve(&slab, 1), 0);
    assert_int_equal(slab.chunk_count, 2);
    tw_slab_free(&slab);
}

static void the_slab_stops_growing_where_an_index_would_overflow(void **state)
{
    task_slab full = {.chunk_count = ((size_t)1 << SLAB_INDEX_BITS) / SLAB_CHUNK_SLOTS};

    assert_int_equal(tw_slab_reserve(&full, 1), -ENOMEM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_use_of_a_slot_has_the_next_generation),
        cmocka_unit_test(a_slot_retires_after_its_last_generation),
        cmocka_unit_test(slots_stay_in_place_as_the_slab_grows),
        cmocka_unit_test(a_reservation_is_not_lent_twice_but_can_be_returned),
        cmocka_unit_test(the_slab_stops_growing_where_an_index_would_overflow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
