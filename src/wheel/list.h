/* Circular doubly linked lists. The head is a link too, so no operation has a special case. */
#ifndef TICKWHEEL_WHEEL_LIST_H
#define TICKWHEEL_WHEEL_LIST_H

#include <tickwheel/wheel.h>

static inline void list_init(tw_link *head)
{
    head->next = head;
    head->prev = head;
}

static inline bool list_empty(const tw_link *head)
{
    return head->next == head;
}

static inline void list_insert(tw_link *link, tw_link *prev, tw_link *next)
{
    link->next = next;
    link->prev = prev;
    prev->next = link;
    next->prev = link;
}

static inline void list_append(tw_link *head, tw_link *link)
{
    list_insert(link, head->prev, head);
}

static inline void list_prepend(tw_link *head, tw_link *link)
{
    list_insert(link, head, head->next);
}

/* The neighbours are only written: a write that misses the cache does not hold the processor up. */
static inline void list_remove(const tw_link *link)
{
    tw_link *const next = link->next;
    tw_link *const prev = link->prev;

    prev->next = next;
    next->prev = prev;
}

/* Moves all of `from` to the end of `head`. */
static inline void list_splice(tw_link *head, tw_link *from)
{
    if (list_empty(from))
        return;

    from->next->prev = head->prev;
    head->prev->next = from->next;
    from->prev->next = head;
    head->prev = from->prev;
    list_init(from);
}

#endif
