/*
 * A cache whose keys have times to live. When it is full, it drops the key that would expire
 * soonest. Time is the manual clock's, so that the output is always the same.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/queue.h>

enum { CAPACITY = 3 };

/* An entry is in use while its timer is pending. A real cache would keep these in a hash table. */
typedef struct {
    const char *key;
    tw_timer expiry;
} cache_entry;

static cache_entry entries[CAPACITY];

static void on_expiry(tw_queue *queue, tw_timer *timer)
{
    const cache_entry *const entry = timer->data;

    printf("%s expired at %d s\n", entry->key, (int)(tw_queue_now(queue) / TW_SEC(1)));
}

/* The queue may hold other timers too, and those must stay. */
static bool is_cache_entry(const tw_timer *timer, void *context)
{
    (void)context;
    return tw_timer_callback(timer) == on_expiry;
}

static cache_entry *evict_soonest(tw_queue *queue)
{
    tw_timer *const soonest = tw_queue_find(queue, is_cache_entry, NULL);
    cache_entry *const entry = soonest->data;

    tw_timer_cancel(queue, soonest);
    printf("%s evicted\n", entry->key);
    return entry;
}

/* The entry that has this key, or else a free one. NULL if the cache is full of other keys. */
static cache_entry *entry_for(const char *key)
{
    cache_entry *unused = NULL;

    for (size_t i = 0; i < CAPACITY; i++) {
        if (!tw_timer_pending(&entries[i].expiry))
            unused = &entries[i];
        else if (strcmp(entries[i].key, key) == 0)
            return &entries[i];
    }
    return unused;
}

static void put(tw_queue *queue, const char *key, tw_ns time_to_live)
{
    cache_entry *entry = entry_for(key);

    if (entry == NULL)
        entry = evict_soonest(queue);
    entry->key = key;
    tw_timer_extend(queue, &entry->expiry, time_to_live);
}

static void check(int error, const char *what)
{
    if (error != 0) {
        fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
        exit(1);
    }
}

int main(void)
{
    tw_queue *queue;

    check(tw_queue_new(&queue, &(tw_queue_options){.clock = TW_CLOCK_MANUAL}), "make the queue");
    for (size_t i = 0; i < CAPACITY; i++)
        tw_timer_init(&entries[i].expiry, on_expiry, &entries[i]);

    put(queue, "session", TW_SEC(10));
    put(queue, "profile", TW_SEC(300));
    put(queue, "quote", TW_SEC(20));
    check(tw_queue_advance(queue, TW_SEC(5)), "advance the clock");
    put(queue, "session", TW_SEC(60)); /* so the quote is now the first to go */
    put(queue, "token", TW_SEC(30));
    check(tw_queue_advance(queue, TW_SEC(600)), "advance the clock");

    tw_queue_free(queue);
    return 0;
}
