/* A full cache evicts the tenth of its keys that expire soonest. They expire within an hour. */
#include "clock.h"
#include "job.h"
#include "random_index.h"

#include <err.h>
#include <stdlib.h>

#include <tickwheel/wheel.h>

enum { HOUR_MS = 3600000, ARITY = 4 };

struct key {
    union {
        tw_entry entry;
        size_t position; /* in the heap, which a cache needs to delete a key or change its expiry */
    };
    uint64_t expiry; /* 0 once it is evicted */
};

struct cache {
    void (*open)(size_t keys);
    void (*add)(struct key *key);
    struct key *(*evict)(void);
};

/* The wheel */

static tw_wheel *wheel;

static void open_wheel(size_t keys)
{
    (void)keys;
    wheel = tw_wheel_new(0);
    if (wheel == NULL)
        errx(EXIT_FAILURE, "tw_wheel_new failed");
}

static void add_to_wheel(struct key *key)
{
    tw_wheel_start(wheel, &key->entry, key->expiry);
}

static bool accept_any(tw_entry *entry, void *context)
{
    (void)entry;
    (void)context;
    return true;
}

static struct key *evict_from_wheel(void)
{
    tw_entry *const entry = tw_wheel_find(wheel, accept_any, NULL);

    if (entry == NULL)
        errx(EXIT_FAILURE, "the wheel found no key");
    tw_wheel_cancel(wheel, entry);
    return (struct key *)entry;
}

/* The heap. It holds a copy of each expiry, so that comparing reads no key. */

struct node {
    uint64_t expiry;
    struct key *key;
};

static struct node *heap;
static size_t heap_size;

/* The offset puts the four children of each node in one cache line. */
static void open_heap(size_t keys)
{
    heap = (struct node *)map_resident((keys + ARITY) * sizeof *heap) + ARITY - 1;
}

static void place(size_t position, struct node node)
{
    heap[position] = node;
    node.key->position = position;
}

static void add_to_heap(struct key *key)
{
    size_t hole = heap_size++;

    for (; hole > 0 && heap[(hole - 1) / ARITY].expiry > key->expiry; hole = (hole - 1) / ARITY)
        place(hole, heap[(hole - 1) / ARITY]);
    place(hole, (struct node){key->expiry, key});
}

static size_t soonest_child(size_t parent)
{
    const size_t first = parent * ARITY + 1;
    size_t soonest = first;

    for (size_t child = first + 1; child < first + ARITY && child < heap_size; child++) {
        if (heap[child].expiry < heap[soonest].expiry)
            soonest = child;
    }
    return soonest;
}

static struct key *evict_from_heap(void)
{
    struct key *const evicted = heap[0].key;
    const struct node last = heap[--heap_size];
    size_t hole = 0;

    while (hole * ARITY + 1 < heap_size) {
        const size_t child = soonest_child(hole);

        if (heap[child].expiry >= last.expiry)
            break;
        place(hole, heap[child]);
        hole = child;
    }
    place(hole, last);
    return evicted;
}

/* The workload */

/* The wheel is right only to within a slot, so the check allows a twentieth of the hour. */
static void check_soonest_went(const struct key *keys, size_t count, uint64_t latest_evicted)
{
    for (const struct key *key = keys; key < keys + count; key++) {
        if (key->expiry != 0 && key->expiry + HOUR_MS / 20 < latest_evicted)
            errx(EXIT_FAILURE, "a key was kept that expires long before an evicted one");
    }
}

static void measure_evict(const struct job *job)
{
    const struct cache *const cache = job->subject;
    struct key *const keys = map_resident(job->timers * sizeof *keys);
    const size_t evictions = (job->timers + 9) / 10;
    uint64_t random_state = 0;
    uint64_t latest_evicted = 0;

    cache->open(job->timers);
    for (struct key *key = keys; key < keys + job->timers; key++) {
        key->expiry = 1 + random_index(&random_state, HOUR_MS);
        cache->add(key);
    }

    const tw_ns began = real_now();

    for (size_t i = 0; i < evictions; i++) {
        struct key *const key = cache->evict();

        if (key->expiry == 0)
            errx(EXIT_FAILURE, "a key was evicted twice");
        if (key->expiry > latest_evicted)
            latest_evicted = key->expiry;
        key->expiry = 0;
    }
    report_figure("time_ns", (double)(real_now() - began) / (double)evictions);
    check_soonest_went(keys, job->timers, latest_evicted);
}

static const struct named_subject caches[] = {
    {"wheel", &(const struct cache){open_wheel, add_to_wheel, evict_from_wheel}},
    {"heap", &(const struct cache){open_heap, add_to_heap, evict_from_heap}},
    {0},
};

const struct workload evict_workloads[] = {{"evict", measure_evict, caches}, {0}};
