/* The slab by itself, for what would take too long through a manager: using up a slot. */
#include "manager/slab.h"

#include <errno.h>

#include "support/test.h"

#define STEP id_generation_step(1)

static tw__slab empty_slab(void)
{
    tw__slab slab;

    tw__slab_init(&slab, 0, STEP);
    return slab;
}

static tw__slot *take(tw__slab *slab)
{
    assert_int_equal(tw__slab_reserve(slab, 1), 0);
    return tw__slab_take(slab);
}

static size_t chunks_with_memory(const tw__slab *slab)
{
    size_t count = 0;

    for (size_t i = 0; i < slab->chunk_count; i++)
        count += slab->chunks[i].slots != NULL;
    return count;
}

static size_t trim(tw__slab *slab)
{
    tw__slot *blocks[8];
    const size_t count = tw__slab_trim(slab, blocks, ARRAY_LENGTH(blocks));

    for (size_t i = 0; i < count; i++)
        tw__slab_free_block(blocks[i]);
    return count;
}

static void each_use_of_a_slot_has_the_next_generation(void **state)
{
    tw__slab slab = empty_slab();

    for (tw_id use = 1; use <= 3000000; use++) {
        tw__slot *const slot = take(&slab);

        assert_int_equal(slot->id, use * STEP);
        tw__slab_put(&slab, slot);
    }
    tw__slab_free(&slab);
}

static void a_slot_retires_after_its_last_generation(void **state)
{
    const tw_id last = UINT64_MAX / STEP * STEP;
    tw__slab slab = empty_slab();
    tw__slot *const worn = take(&slab);

    worn->id = last - STEP;
    tw__slab_put(&slab, worn);
    assert_ptr_equal(take(&slab), worn);
    assert_int_equal(worn->id, last);
    tw__slab_put(&slab, worn);

    /* Counting the retired slot as spare would make the last of these overrun the chunk. */
    for (size_t i = 1; i <= CHUNK_SLOTS; i++)
        assert_int_equal(id_index(take(&slab)->id), i);
    assert_int_equal(chunks_with_memory(&slab), 2);
    assert_int_equal(worn->id, last);
    tw__slab_free(&slab);
}

static void slots_stay_in_place_as_the_slab_grows(void **state)
{
    tw__slab slab = empty_slab();
    const tw__slot *const first = take(&slab);

    for (size_t i = 1; i < (size_t)5 * CHUNK_SLOTS; i++) {
        const tw__slot *const slot = take(&slab);

        assert_ptr_equal(slot, tw__slab_find(&slab, slot->id));
    }
    assert_ptr_equal(tw__slab_find(&slab, STEP), first);
    tw__slab_free(&slab);
}

static void a_reservation_is_not_lent_twice_but_can_be_returned(void **state)
{
    tw__slab slab = empty_slab();

    assert_int_equal(tw__slab_reserve(&slab, CHUNK_SLOTS), 0);
    tw__slab_unreserve(&slab, CHUNK_SLOTS);
    assert_int_equal(chunks_with_memory(&slab), 0);
    assert_int_equal(tw__slab_reserve(&slab, CHUNK_SLOTS), 0);
    assert_int_equal(chunks_with_memory(&slab), 1);
    assert_int_equal(tw__slab_reserve(&slab, 1), 0);
    assert_int_equal(chunks_with_memory(&slab), 2);
    assert_int_equal(trim(&slab), 0);
    tw__slab_free(&slab);
}

static void a_chunk_that_was_given_back_repeats_no_id(void **state)
{
    static tw__slot *slots[CHUNK_SLOTS];
    tw__slab slab = empty_slab();
    tw_id highest = 0;

    for (int round = 0; round < 3; round++) {
        const tw_id highest_before = highest;

        for (size_t i = 0; i < CHUNK_SLOTS; i++) {
            slots[i] = take(&slab);
            assert_at_least(slots[i]->id, highest_before + 1);
        }

        /* One slot gets ahead of the others. */
        for (int i = 0; i < 10; i++) {
            tw__slab_put(&slab, slots[7]);
            highest = take(&slab)->id;
        }
        for (size_t i = 0; i < CHUNK_SLOTS; i++)
            assert_int_equal(tw__slab_put(&slab, slots[i]), i == CHUNK_SLOTS - 1);
        assert_int_equal(trim(&slab), 1);
        assert_null(tw__slab_find(&slab, highest));
    }
    tw__slab_free(&slab);
}

static void the_slab_stops_growing_where_an_index_would_overflow(void **state)
{
    tw__slab full = empty_slab();

    full.chunk_count = MAX_CHUNKS;
    full.first_without_memory = MAX_CHUNKS;
    assert_int_equal(tw__slab_reserve(&full, 1), -ENOMEM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_use_of_a_slot_has_the_next_generation),
        cmocka_unit_test(a_slot_retires_after_its_last_generation),
        cmocka_unit_test(slots_stay_in_place_as_the_slab_grows),
        cmocka_unit_test(a_reservation_is_not_lent_twice_but_can_be_returned),
        cmocka_unit_test(a_chunk_that_was_given_back_repeats_no_id),
        cmocka_unit_test(the_slab_stops_growing_where_an_index_would_overflow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
