/* Circular doubly linked lists. The head is a link too, so no operation has a special case. */
#ifndef TICKWHEEL_WHEEL_LIST_H
#define TICKWHEEL_WHEEL_LIST_H

#include <tickwheel/wheel.h>

typedef enum { AT_HEAD, AT_TAIL } list_end;

static inline tw_entry *entry_of(tw_link *link)
{
    return (tw_entry *)link;
}

static inline void list_init(tw_link *head)
{
    head->next = head;
    head->prev = head;
}

static inline void lists_init(tw_link *heads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        list_init(&heads[i]);
}

static inline bool list_empty(const tw_link *head)
{
    return head->next == head;
}

/* Written in this order, the link's two fields are not merged into one slower vector store. */
static inline void list_insert(tw_link *link, tw_link *prev, tw_link *next)
{
    link->next = next;
    prev->next = link;
    link->prev = prev;
    next->prev = link;
}

static inline void list_append(tw_link *head, tw_link *link)
{
    list_insert(link, head->prev, head);
}

/* The neighbours are only written: a write that misses the cache does not hold the processor up. */
static inline void list_remove(const tw_link *link)
{
    tw_link *const next = link->next;
    tw_link *const prev = link->prev;

    prev->next = next;
    next->prev = prev;
}

/*
 * These two take a link off a list that is not empty. They write to the head directly, not through
 * the link, so that whatever reads the head next need not wait to learn that it was written.
 */
static inline tw_link *list_take_first(tw_link *head)
{
    tw_link *const first = head->next;
    tw_link *const second = first->next;

    second->prev = head;
    head->next = second;
    return first;
}

static inline tw_link *list_take_last(tw_link *head)
{
    tw_link *const last = head->prev;
    tw_link *const before = last->prev;

    before->next = head;
    head->prev = before;
    return last;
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
