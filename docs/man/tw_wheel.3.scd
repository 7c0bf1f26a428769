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
a wheel, and that includes the calls that take it as _const_.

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
result is false if work remains, even if that is only moves; then call again.
Entries that are due go before the moves that can wait. *tw_wheel_break*(), from
a callback, ends the advance as a spent budget would.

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

*tw_wheel_each*() shows _each_ every pending entry, in no particular order, and
returns how many. They stay pending, and _each_ may not change the wheel. It may
be called from a callback.

## The small wheel

Define *TW_SMALL_WHEEL* when you compile both the library and your program to get
a wheel for machines with little memory. It has the same range and keeps the
same order, and differs in these bounds:

[[ *bound*
:[ *default*
:[ *TW_SMALL_WHEEL*
|  *TW_WHEEL_MAX_SIZE*, 32-bit pointers
:  248 KiB
:  8 KiB
|  *TW_WHEEL_MAX_SIZE*, 64-bit pointers
:  248 KiB
:  11 KiB
|  longest delay that never needs a move
:  256 ticks
:  8 ticks
|  factor of delay that adds one move
:  256
:  8
|  most moves of one entry
:  7
:  20
|  rough share of a crowd that one tick moves
:  1/256
:  1/7
|  largest crowd that moves in one wake-up
:  256
:  8

A lone entry costs one wake-up for each move, and one to expire. An extend that
leaves the entry where it is adds the moves of its new delay.

If only the program has the definition, *tw_wheel_init*() returns NULL for a
buffer of *TW_WHEEL_MAX_SIZE* bytes. Compiled with *-ffreestanding*, the wheel
of either size needs no C library, and lacks *tw_wheel_new*() and
*tw_wheel_free*().

# EXAMPLE

Three sessions time out unless they are used. The program steps from one
wake-up to the next, as a loop that sleeps would.

```
#include <inttypes.h>
#include <stdio.h>

#include <tickwheel/wheel.h>

struct session {
    tw_entry timeout; /* first, so that one casts to the other */
    const char *user;
};

static void on_timeout(tw_entry *entry, void *wheel)
{
    const struct session *session = (struct session *)entry;

    printf("%s timed out on tick %" PRIu64 "\\n", session->user,
           tw_wheel_now(wheel));
}

int main(void)
{
    struct session sessions[] = {
        {.user = "ann"}, {.user = "bob"}, {.user = "eve"}};
    tw_wheel *wheel = tw_wheel_new(0);

    if (wheel == NULL)
        return 1;
    for (size_t i = 0; i < 3; i++)
        tw_wheel_start(wheel, &sessions[i].timeout, 30000);

    /* Ann is heard from, and Eve leaves. */
    tw_wheel_extend(wheel, &sessions[0].timeout, 45000);
    tw_wheel_cancel(wheel, &sessions[2].timeout);

    while (tw_wheel_count(wheel) > 0) {
        const uint64_t wake = tw_wheel_next_wake(wheel);

        tw_wheel_advance(wheel, wake, 0, on_timeout, wheel);
    }
    tw_wheel_free(wheel);
    return 0;
}
```

It prints "bob timed out on tick 30000", and then "ann timed out on tick 45000".

# SEE ALSO

*tickwheel*(7), *tw_queue*(3)
