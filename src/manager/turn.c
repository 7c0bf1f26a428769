#include "turn.h"

void tw__turn_note_time(tw__turn *turn, tw_ns now)
{
    /* After a step back of the wall clock, what the worker knows of its shards is out of date. */
    if (now < turn->now && turn->clock->kind == TW_CLOCK_WALL)
        turn->must_yield = true;
    turn->now = now;
    turn->steady_now = tw__steady_at(turn->clock, now);
}

void tw__turn_read_clock(tw__turn *turn)
{
    tw__turn_note_time(turn, tw__now(turn->clock));
}

OUT_OF_LINE static void report_if_slow(const tw__turn *turn, tw_slow_call call)
{
    call.took = tw_ns_sub(tw__steady_now(turn->clock), turn->steady_now);
    tw__slow_hook_report(turn->slow_hook, &call);
}

bool tw__turn_call(tw__turn *turn, tw_task_fn fn, void *data)
{
    tw_event *const event = &turn->event;
    const tw_slow_call call = {(void (*)(void))fn, data, .id = event->id};

    if (event->status == 0) {
        tw__count_call(turn->stats, tw_ns_sub(turn->now, event->deadline), event->missed);
        event->missed = smaller_of(event->missed, UINT32_MAX);
    }
    turn->callbacks++;

    tw__watch_begin(turn->watch, &call, turn->steady_now);
    const unsigned result = fn(event, data);

    tw__watch_end(turn->watch);
    if (turn->slow_hook->threshold != TW_NEVER)
        report_if_slow(turn, call);

    /* Any other bit means that this is no mask, but perhaps a negative errno. */
    if (result > (TW_TASK_DONE | TW_TASK_SLOW))
        return false;
    turn->must_yield |= (result & TW_TASK_SLOW) != 0;
    return (result & TW_TASK_DONE) != 0;
}

void tw__turn_release(tw__turn *turn, const tw__release *release)
{
    const tw_slow_call call = {(void (*)(void))release->fn, release->data, .id = release->id};

    turn->releases++;
    tw__watch_begin(turn->watch, &call, turn->steady_now);
    release->fn(release->data);
    tw__watch_end(turn->watch);
}
