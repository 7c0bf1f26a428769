tw_wheel(3)

# NAME

tw_wheel - a hierarchical timing wheel

# SYNOPSIS

```
#include <tickwheel/wheel.h>

typedef void (*tw_expire_fn)(tw_entry *entry, void *context);

tw_wheel *tw_wheel_new(uint64_t now);
void tw_wheel_free(tw_wheel *wheel);
size_t tw_wheel_size(void);
tw_wheel *tw_wheel_init(void *memory, size_t size, uint64_t now);

void tw_wheel_start(tw_wheel *wheel, tw_entry *entry,
                    uint64_t deadline);
void tw_wheel_extend(tw_wheel *wheel, tw_entry *entry,
                     uint64_t deadline);
bool tw_wheel_cancel(tw_wheel *wheel, tw_entry *entry);
void tw_wheel_clear(tw_wheel *wheel, tw_expire_fn each,
                    void *context);

bool tw_wheel_advance(tw_wheel *wheel, uint64_t now, size_t budget,
                      tw_expire_fn expire, void *context);
void tw_wheel_break(tw_wheel *wheel);
size_t tw_wheel_preview(const tw_wheel *wheel, uint64_t now,
                        size_t limit, tw_expire_fn each, void *context);
uint64_t tw_wheel_next_wake(const tw_wheel *wheel);

uint64_t tw_wheel_now(const tw_wheel *wheel);
size_t tw_wheel_count(const tw_wheel *wheel);
size_t tw_wheel_each(tw_wheel *wheel, tw_expire_fn each,
                     void *context);
bool tw_entry_pending(const tw_entry *entry);
uint64_t tw_entry_deadline(const tw_entry *entry);
```

Link with *-ltickwheel*.

# DESCRIPTION

A wheel keeps timeouts in order of their deadlines. Time is a 64-bit count of
ticks, of any length you like, and you supply it. One thread at a time may use
a wheel.

A timeout is a *tw_entry* inside a struct of yours. Zeroed, it is idle. While it
is pending, do not move, copy or free it, or hand it to another wheel.

## Making a wheel

*tw_wheel_new*() allocates a wheel whose time is _now_, or returns NULL.
*tw_wheel_free*() frees it and leaves the entries untouched, so zero any that
were pending before you reuse them.

*tw_wheel_init*() builds a wheel in your own _memory_, of any alignment, and
needs no matching free. It returns NULL if _memory_ is NULL or _size_ is less
than *tw_wheel_size*(). The constant *TW_WHEEL_MAX_SIZE* is always enough.

## Starting and stopping

*tw_wheel_start*() starts or restarts an entry. A _deadline_ that has passed
means now, and *TW_NEVER* keeps the entry pending for ever. Entries with equal
deadlines expire in the order of their starts.

*tw_wheel_extend*() does the same, at less cost when a distant deadline moves
later. It gives up only the order among equal deadlines.

*tw_wheel_cancel*() makes an entry idle, due or not, and returns whether it was
pending. These three take constant time.

*tw_wheel_clear*() makes all entries idle, and passes them to _each_ unless that
is NULL. Any that _each_ starts stay pending.

## Moving time

*tw_wheel_advance*() sets the time to _now_ and calls _expire_ for the entries
that are due. Time never goes back, and a long step costs no more than a short
one. The callback gets an idle entry. It may start, cancel or free any entry,
but may not advance the wheel. What it starts waits for the next advance.

A _budget_ other than 0 limits the expiries and internal moves of one call. The
result is false if work remains; then call again. *tw_wheel_break*(), from a
callback, ends the advance as a spent budget would.

*tw_wheel_preview*() is for prefetching. It shows _each_ up to _limit_ of the
entries that an advance to _now_ is about to expire, in no particular order, and
returns how many. They are still pending, and _each_ may not change the wheel.

*tw_wheel_next_wake*() returns the tick to sleep until, or *TW_NEVER* if nothing
can expire. It is never after the first deadline. It may be earlier, which lets
the wheel spread out its internal work.

## Asking

*tw_wheel_now*() returns the wheel's time, and *tw_wheel_count*() the number of
pending entries. *tw_entry_pending*() tells whether an entry is pending, and
*tw_entry_deadline*() the tick that it is, or last was, due on.

# SEE ALSO

*tickwheel*(7), *tw_queue*(3)
