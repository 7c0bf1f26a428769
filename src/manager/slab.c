#include "slab.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_CHUNKS = (1 << SLAB_INDEX_BITS) / SLAB_CHUNK_SLOTS };

_Static_assert(sizeof(task_slot) <= 88, "this is the manager's memory per timer");

static int add_chunk(task_slab *slab)
{
    if (slab->chunk_count == MAX_CHUNKS)
        return -ENOMEM;

    task_slot **const chunks = realloc(slab->chunks, (slab->chunk_count + 1) * sizeof(task_slot *));

    if (chunks == NULL)
        return -ENOMEM;
    slab->chunks = chunks;

    task_slot *const chunk = malloc(SLAB_CHUNK_SLOTS * sizeof *chunk);

    if (chunk == NULL)
        return -ENOMEM;
    chunks[slab->chunk_count++] = chunk;
    slab->spare += SLAB_CHUNK_SLOTS;
    return 0;
}

int tw_slab_reserve(task_slab *slab, size_t count)
{
    while (slab->spare < count) {
        const int error = add_chunk(slab);

        if (error != 0)
            return error;
    }
    slab->spare -= count;
    return 0;
}

void tw_slab_unreserve(task_slab *slab, size_t count)
{
    slab->spare += count;
}

task_slot *tw_slab_take(task_slab *slab)
{
    task_slot *slot = slab->free_list;

    if (slot != NULL) {
        slab->free_list = slot->next;
        slot->generation++;
        return slot;
    }

    slot = slab_at(slab, slab->used);
    *slot = (task_slot){.index = slab->used & ((1U << SLAB_INDEX_BITS) - 1), .generation = 1};
    slab->used++;
    return slot;
}

void tw_slab_put(task_slab *slab, task_slot *slot)
{
    /* One more use would repeat an id, so the slot retires: 88 bytes for 268 million timers. */
    if (slot->generation == SLAB_LAST_GENERATION)
        return;

    slot->next = slab->free_list;
    slab->free_list = slot;
    slab->spare++;
}

void tw_slab_free(task_slab *slab)
{
    for (size_t i = 0; i < slab->chunk_count; i++)
        free(slab->chunks[i]);
    free(slab->chunks);
}
