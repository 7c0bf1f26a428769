#include "slab.h"

#include <errno.h>
#include <string.h>

enum {
    MOST_BLOCKS = (1 << INDEX_BITS) / BLOCK_RECORDS,
    BLOCK_BYTES = BLOCK_RECORDS * sizeof(tw__record),
    BLOCKS_PER_WORD = 64,

    /* A group's free records may have been reserved, so each must still have a generation. */
    LAST_SAFE_GENERATION = THRESHOLD((1 << GENERATION_BITS) - 1 - GROUP_RECORDS, 1000),

    /* A few timers are not worth waking a worker for, so these records keep their pages. */
    FIRST_TO_TRIM = THRESHOLD(2 * GROUP_RECORDS, 1)
};

static const uint64_t ALL_GROUPS = UINT64_MAX >> (64 - BLOCK_GROUPS);

static uint64_t record_bit(uint32_t index)
{
    return UINT64_C(1) << index % GROUP_RECORDS;
}

static uint64_t group_bit(uint32_t index)
{
    return UINT64_C(1) << index / GROUP_RECORDS % BLOCK_GROUPS;
}

static uint64_t block_bit(uint32_t number)
{
    return UINT64_C(1) << number % BLOCKS_PER_WORD;
}

static size_t words_for(size_t blocks)
{
    return (blocks + BLOCKS_PER_WORD - 1) / BLOCKS_PER_WORD;
}

/* The blocks, the groups and the bits share one mapping. */
static size_t size_of_tables(size_t blocks)
{
    return blocks * (sizeof(tw__block) + BLOCK_GROUPS * sizeof(tw__group)) +
           words_for(blocks) * sizeof(uint64_t);
}

void tw__slab_destroy(tw__slab *slab)
{
    for (uint32_t number = 0; number < slab->block_count; number++)
        tw__pages_free(slab->blocks[number].records, BLOCK_BYTES);
    tw__pages_free(slab->blocks, size_of_tables(slab->capacity));
}

static bool grow_tables(tw__slab *slab)
{
    const size_t old_capacity = slab->capacity;
    const size_t capacity = old_capacity == 0 ? 2 : 2 * old_capacity;
    tw__block *const blocks = tw__pages_new(size_of_tables(capacity));

    if (blocks == NULL)
        return false;

    tw__group *const groups = (void *)(blocks + capacity);
    uint64_t *const has_room = (void *)(groups + capacity * BLOCK_GROUPS);

    if (old_capacity > 0) {
        memcpy(blocks, slab->blocks, old_capacity * sizeof *blocks);
        memcpy(groups, slab->groups, old_capacity * BLOCK_GROUPS * sizeof *groups);
        memcpy(has_room, slab->has_room, words_for(old_capacity) * sizeof *has_room);
        tw__pages_free(slab->blocks, size_of_tables(old_capacity));
    }
    slab->blocks = blocks;
    slab->groups = groups;
    slab->has_room = has_room;
    slab->capacity = (uint32_t)capacity;
    return true;
}

static void mark_with_room(tw__slab *slab, uint32_t number)
{
    const uint32_t word = number / BLOCKS_PER_WORD;

    slab->has_room[word] |= block_bit(number);
    if (word < slab->first_word_with_room)
        slab->first_word_with_room = word;
}

static void mark_without_room(tw__slab *slab, uint32_t number)
{
    slab->has_room[number / BLOCKS_PER_WORD] &= ~block_bit(number);
}

static bool can_be_mapped(const tw__block *block)
{
    return block->records == NULL && block->retired < BLOCK_RECORDS;
}

OUT_OF_LINE static bool map_block(tw__slab *slab)
{
    uint32_t number = slab->first_unmapped;

    while (number < slab->block_count && !can_be_mapped(&slab->blocks[number]))
        number++;
    if (number == MOST_BLOCKS || (number == slab->capacity && !grow_tables(slab)))
        return false;

    tw__block *const block = &slab->blocks[number];

    block->records = tw__pages_new(BLOCK_BYTES);
    if (block->records == NULL)
        return false;
    mark_with_room(slab, number);
    slab->block_count += number == slab->block_count;
    slab->first_unmapped = number + 1;
    slab->spare += BLOCK_RECORDS - block->retired;
    return true;
}

/* An empty block is not spare if a reservation counts on it. */
static bool unmap_if_spare(tw__slab *slab, uint32_t number)
{
    tw__block *const block = &slab->blocks[number];
    const size_t room = BLOCK_RECORDS - block->retired;

    if (block->records == NULL || block->in_use > 0 || slab->spare < room)
        return false;

    tw__pages_free(block->records, BLOCK_BYTES);
    block->records = NULL;
    block->emptied_groups = 0;
    mark_without_room(slab, number);
    slab->spare -= room;
    if (number < slab->first_unmapped)
        slab->first_unmapped = number;
    return true;
}

int tw__slab_reserve(tw__slab *slab, size_t count)
{
    while (slab->spare < count) {
        if (!map_block(slab))
            return -ENOMEM;
    }
    slab->spare -= count;
    return 0;
}

void tw__slab_unreserve(tw__slab *slab, size_t count)
{
    slab->spare += count;
    for (uint32_t number = 0; number < slab->block_count; number++)
        unmap_if_spare(slab, number);
}

/* A record was reserved, so some block has room. */
static uint32_t first_block_with_room(tw__slab *slab)
{
    while (slab->has_room[slab->first_word_with_room] == 0)
        slab->first_word_with_room++;

    const uint32_t word = slab->first_word_with_room;

    return word * BLOCKS_PER_WORD + lowest_set_bit(slab->has_room[word]);
}

tw__taken tw__slab_take(tw__slab *slab)
{
    const uint32_t number = first_block_with_room(slab);
    tw__block *const block = &slab->blocks[number];
    const uint32_t group_number = number * BLOCK_GROUPS + lowest_set_bit(~block->full_groups);
    tw__group *const group = &slab->groups[group_number];
    const uint32_t index = group_number * GROUP_RECORDS + lowest_set_bit(~group->taken);

    group->taken |= record_bit(index);
    group->in_use++;
    block->in_use++;
    if (group->taken == UINT64_MAX) {
        block->full_groups |= group_bit(index);
        if (block->full_groups == ALL_GROUPS)
            mark_without_room(slab, number);
    }
    return (tw__taken){&block->records[index % BLOCK_RECORDS], index, ++group->generation};
}

bool tw__slab_put(tw__slab *slab, uint32_t index)
{
    tw__block *const block = &slab->blocks[index / BLOCK_RECORDS];
    tw__group *const group = &slab->groups[index / GROUP_RECORDS];

    if (LIKELY(group->generation < LAST_SAFE_GENERATION)) {
        if (block->full_groups == ALL_GROUPS)
            mark_with_room(slab, index / BLOCK_RECORDS);
        group->taken &= ~record_bit(index);
        block->full_groups &= ~group_bit(index);
        slab->spare++;
    } else {
        block->retired++;
    }

    block->in_use--;
    if (--group->in_use > 0 || index < FIRST_TO_TRIM)
        return false;
    block->emptied_groups |= group_bit(index);
    return true;
}

uint32_t tw__slab_end(const tw__slab *slab)
{
    return slab->block_count * BLOCK_RECORDS;
}

tw__record *tw__slab_find(const tw__slab *slab, uint32_t index)
{
    if (index >= tw__slab_end(slab))
        return NULL;

    tw__record *const records = slab->blocks[index / BLOCK_RECORDS].records;

    return records != NULL ? &records[index % BLOCK_RECORDS] : NULL;
}

tw__record *tw__slab_next(const tw__slab *slab, uint32_t *index)
{
    for (; *index < tw__slab_end(slab); *index += GROUP_RECORDS - *index % GROUP_RECORDS) {
        const tw__group *const group = &slab->groups[*index / GROUP_RECORDS];
        const uint64_t ahead = group->taken >> *index % GROUP_RECORDS;

        if (ahead != 0 && group->in_use > 0) {
            *index += lowest_set_bit(ahead) + 1;
            return tw__slab_find(slab, *index - 1);
        }
    }
    return NULL;
}

/* Groups do not end where pages do, so each run of empty ones goes back as a whole. */
static void discard_empty_groups(tw__block *block, const tw__group *groups)
{
    for (size_t first = 0; first < BLOCK_GROUPS; first++) {
        size_t end = first;
        bool is_news = false;

        for (; end < BLOCK_GROUPS && groups[end].in_use == 0; end++)
            is_news |= (block->emptied_groups >> end & 1) != 0;
        if (is_news) {
            tw__pages_discard(&block->records[first * GROUP_RECORDS],
                              (end - first) * GROUP_RECORDS * sizeof(tw__record));
        }
        first = end;
    }
    block->emptied_groups = 0;
}

bool tw__slab_trim(tw__slab *slab, uint32_t *index)
{
    for (; *index < tw__slab_end(slab); *index += BLOCK_RECORDS) {
        tw__block *const block = &slab->blocks[*index / BLOCK_RECORDS];

        if (block->emptied_groups == 0)
            continue;
        if (!unmap_if_spare(slab, *index / BLOCK_RECORDS))
            discard_empty_groups(block, &slab->groups[*index / GROUP_RECORDS]);
        *index += BLOCK_RECORDS;
        return true;
    }
    return false;
}
