#include "alarms.h"

static int make_alarms(tw__alarms *alarms, tw_clock clock)
{
    int error = tw__alarm_init(&alarms->chores, TW_CLOCK_MONOTONIC);

    if (error == 0 && alarms->has_timers) {
        error = tw__alarm_init(&alarms->timers, clock);
        if (error != 0)
            tw__alarm_free(&alarms->chores);
    }
    return error;
}

static void free_alarms(tw__alarms *alarms)
{
    tw__alarm_free(&alarms->chores);
    if (alarms->has_timers)
        tw__alarm_free(&alarms->timers);
}

int tw__alarms_open(tw__alarms *alarms, uv_loop_t *loop, tw__agenda *agenda, tw_clock clock)
{
    alarms->handles.loop = loop;
    alarms->has_timers = clock != TW_CLOCK_MANUAL;

    int error = make_alarms(alarms, clock);

    if (error != 0)
        return error;

    error = tw__alarm_listen(&alarms->chores, &alarms->handles);
    if (error == 0 && alarms->has_timers)
        error = tw__alarm_listen(&alarms->timers, &alarms->handles);
    if (error != 0) {
        free_alarms(alarms);
        return error;
    }

    tw__handle_keep_loop_alive(&alarms->chores.listener, true);
    tw__agenda_connect(agenda, alarms->has_timers ? &alarms->timers : NULL, &alarms->chores);
    return 0;
}

void tw__alarms_close(tw__alarms *alarms, tw__agenda *agenda, tw__handle_group_fn on_closed)
{
    tw__agenda_connect(agenda, NULL, NULL);
    tw__handle_group_close(&alarms->handles, on_closed);
    free_alarms(alarms);
}

/*
 * Closing a poll takes its descriptor out of the loop's epoll set, which the child may still share
 * with its parent. With the descriptors closed first, that does nothing.
 */
void tw__alarms_abandon(tw__alarms *alarms)
{
    free_alarms(alarms);
    tw__handle_group_close(&alarms->handles, NULL);
}
