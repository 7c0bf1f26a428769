#include "lanes.h"

#include "../compiler.h"
#include "../os/thread.h"

/* Two busy threads that have met in one lane part after so many handovers. */
enum { HANDOVERS_BEFORE_MOVING = THRESHOLD(256, 4) };

/* The calling thread's number, and its lane in every manager. */
static _Thread_local struct {
    uint64_t thread;
    unsigned lane;
    bool is_worker;
} caller;

void tw__lanes_note_worker(void)
{
    caller.is_worker = true;
}

/* Enters a lane that the calling thread was not the last to use, and returns it. */
OUT_OF_LINE static unsigned take_over_lane(tw__lanes *lanes)
{
    if (caller.thread == 0) {
        caller.thread = tw__thread_number();
        caller.lane = (unsigned)(caller.thread % LANES);
    }

    const unsigned number = caller.lane;
    tw__lane *const lane = &lanes->lanes[number];

    /* Each lane's round-robin begins on another worker, for threads that start one timer each. */
    if (atomic_exchange(&lane->last_thread, caller.thread) == 0)
        lane->next_ticket = lanes->lanes_opened++;
    else if (++lane->handovers % HANDOVERS_BEFORE_MOVING == 0)
        caller.lane = (number + 1) % LANES;
    return number;
}

tw__caller tw__lanes_enter(tw__lanes *lanes)
{
    const uint64_t thread = caller.thread;
    tw__caller entered = {.lane = caller.lane, .is_worker = caller.is_worker};
    const uint64_t last_thread =
        atomic_load_explicit(&lanes->lanes[entered.lane].last_thread, memory_order_relaxed);

    if (thread == 0 || thread != last_thread)
        entered.lane = take_over_lane(lanes);
    return entered;
}

unsigned tw__lanes_take_tickets(tw__lanes *lanes, unsigned lane, size_t count, unsigned workers)
{
    if (workers == 1)
        return 0;

    atomic_uint *const next = &lanes->lanes[lane].next_ticket;
    const unsigned first = atomic_load_explicit(next, memory_order_relaxed) % workers;

    atomic_store_explicit(next, first + (unsigned)(count % workers), memory_order_relaxed);
    return first;
}
