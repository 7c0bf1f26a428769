#include "../os/process.h"

#include "slab.h"

#include <errno.h>
#include <stdlib.h>

#include "../compiler.h"

void tw__slab_init(tw__slab *slab, tw_id shard_id, tw_id generation_step)
{
    *slab = (tw__slab){
        .first_with_room = NO_CHUNK, .shard_id = shard_id, .generation_step = generation_step};
}

void tw__slab_free_block(tw__slot *block)
{
    tw__free_pages(block, CHUNK_SLOTS * sizeof *block);
}

void tw__slab_free(tw__slab *slab)
{
    for (uint32_t i = 0; i < slab->chunk_count; i++) {
        if (slab->chunks[i].slots != NULL)
            tw__slab_free_block(slab->chunks[i].slots);
    }
    free(slab->chunks);
}

static int add_chunk_records(tw__slab *slab)
{
    if (slab->chunk_count == MAX_CHUNKS)
        return -ENOMEM;

    const uint32_t count = slab->chunk_count == 0 ? 1 : 2 * slab->chunk_count;
    tw__chunk *const chunks = realloc(slab->chunks, count * sizeof *chunks);

    if (chunks == NULL)
        return -ENOMEM;
    slab->chunks = chunks;
    while (slab->chunk_count < count)
        chunks[slab->chunk_count++] = (tw__chunk){.slots = NULL};
    return 0;
}

static size_t most_without_more_records(const tw__slab *slab)
{
    size_t slots = slab->spare;

    for (uint32_t i = slab->first_without_memory; i < slab->chunk_count; i++) {
        if (slab->chunks[i].slots == NULL)
            slots += CHUNK_SLOTS;
    }
    return slots;
}

int tw__slab_make_records(tw__slab *slab, size_t count)
{
    while (most_without_more_records(slab) < count) {
        if (add_chunk_records(slab) != 0)
            return -ENOMEM;
    }
    return 0;
}

static void note_room_in(tw__slab *slab, uint32_t number)
{
    slab->chunks[number].next_with_room = slab->first_with_room;
    slab->first_with_room = number;
}

static int grow_by_a_chunk(tw__slab *slab)
{
    uint32_t number = slab->first_without_memory;

    while (number < slab->chunk_count && slab->chunks[number].slots != NULL)
        number++;
    if (number == slab->chunk_count && add_chunk_records(slab) != 0)
        return -ENOMEM;

    tw__chunk *const chunk = &slab->chunks[number];
    const tw_id step = slab->generation_step;

    chunk->slots = malloc(CHUNK_SLOTS * sizeof *chunk->slots);
    if (chunk->slots == NULL)
        return -ENOMEM;

    /* This cannot wrap: a slot on its last generation is never put back, so its chunk is kept. */
    chunk->first_generation = chunk->highest_id / step * step + step;
    note_room_in(slab, number);
    slab->first_without_memory = number + 1;
    slab->spare += CHUNK_SLOTS;
    return 0;
}

static bool is_worth_trimming(const tw__chunk *chunk)
{
    return chunk->taken == 0 && (chunk->touched == 0 || chunk->touched > FEW_SLOTS);
}

size_t tw__slab_trim(tw__slab *slab, tw__slot **blocks, size_t limit)
{
    uint32_t *link = &slab->first_with_room;
    size_t count = 0;

    /* An empty chunk is not spare if a reservation counts on it. */
    while (*link != NO_CHUNK && count < limit && slab->spare >= CHUNK_SLOTS) {
        const uint32_t number = *link;
        tw__chunk *const chunk = &slab->chunks[number];

        if (!is_worth_trimming(chunk)) {
            link = &chunk->next_with_room;
            continue;
        }
        *link = chunk->next_with_room;
        blocks[count++] = chunk->slots;
        *chunk = (tw__chunk){.highest_id = chunk->highest_id};
        slab->spare -= CHUNK_SLOTS;
        if (number < slab->first_without_memory)
            slab->first_without_memory = number;
    }
    return count;
}

static void free_empty_chunks(tw__slab *slab)
{
    tw__slot *block;

    while (tw__slab_trim(slab, &block, 1) > 0)
        tw__slab_free_block(block);
}

OUT_OF_LINE static int grow_to(tw__slab *slab, size_t spare)
{
    while (slab->spare < spare) {
        if (grow_by_a_chunk(slab) != 0) {
            free_empty_chunks(slab);
            return -ENOMEM;
        }
    }
    return 0;
}

int tw__slab_reserve(tw__slab *slab, size_t count)
{
    if (slab->spare < count && grow_to(slab, count) != 0)
        return -ENOMEM;
    slab->spare -= count;
    return 0;
}

void tw__slab_unreserve(tw__slab *slab, size_t count)
{
    slab->spare += count;
    free_empty_chunks(slab);
}

tw__slot *tw__slab_take(tw__slab *slab)
{
    const uint32_t number = slab->first_with_room;
    tw__chunk *const chunk = &slab->chunks[number];
    tw__slot *slot = chunk->free_list;

    if (slot != NULL) {
        chunk->free_list = slot->next;
        slot->id += slab->generation_step;
        prefetch_slot(chunk->free_list);
    } else {
        const tw_id index = (tw_id)number * CHUNK_SLOTS + chunk->touched;

        slot = &chunk->slots[chunk->touched++];
        slot->id = chunk->first_generation | slab->shard_id | index;
    }
    if (++chunk->taken == CHUNK_SLOTS)
        slab->first_with_room = chunk->next_with_room;
    return slot;
}

bool tw__slab_put(tw__slab *slab, tw__slot *slot)
{
    const uint32_t number = (uint32_t)(id_index(slot->id) / CHUNK_SLOTS);
    tw__chunk *const chunk = &slab->chunks[number];

    /* One more use would repeat an id, so the slot retires by staying taken. */
    if (slot->id > UINT64_MAX - slab->generation_step)
        return false;

    if (slot->id > chunk->highest_id)
        chunk->highest_id = slot->id;
    slot->next = chunk->free_list;
    chunk->free_list = slot;
    if (chunk->taken-- == CHUNK_SLOTS)
        note_room_in(slab, number);
    slab->spare++;
    return is_worth_trimming(chunk);
}

static tw__slot *touched_slot(const tw__slab *slab, size_t index)
{
    if (index / CHUNK_SLOTS >= slab->chunk_count)
        return NULL;

    const tw__chunk *const chunk = &slab->chunks[index / CHUNK_SLOTS];

    return index % CHUNK_SLOTS < chunk->touched ? &chunk->slots[index % CHUNK_SLOTS] : NULL;
}

tw__slot *tw__slab_find(const tw__slab *slab, tw_id id)
{
    tw__slot *const slot = touched_slot(slab, id_index(id));

    return slot != NULL && slot->id == id ? slot : NULL;
}

tw__slot *tw__slab_next(const tw__slab *slab, size_t *index)
{
    for (; *index / CHUNK_SLOTS < slab->chunk_count; *index += CHUNK_SLOTS - *index % CHUNK_SLOTS) {
        tw__slot *const slot = touched_slot(slab, *index);

        if (slot != NULL) {
            ++*index;
            return slot;
        }
    }
    return NULL;
}
