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

/* A failure frees the alarms. */
static int listen_and_connect(tw__alarms *alarms, tw__agenda *agenda)
{
    int error = tw__alarm_listen(&alarms->chores, &alarms->handles);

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

int tw__alarms_open(tw__alarms *alarms, uv_loop_t *loop, tw__agenda *agenda, tw_clock clock)
{
    alarms->handles.loop = loop;
    alarms->has_timers = clock != TW_CLOCK_MANUAL;

    const int error = make_alarms(alarms, clock);

    return error != 0 ? error : listen_and_connect(alarms, agenda);
}

void tw__alarms_put_aside(tw__alarms *alarms, tw__agenda *agenda)
{
    tw__agenda_connect(agenda, NULL, NULL);
    tw__handle_group_close(&alarms->handles, NULL);
    if (alarms->has_timers)
        tw__alarm_free(&alarms->timers);
}

int tw__alarms_reopen(tw__alarms *alarms, const tw__alarms *put_aside, tw__agenda *agenda)
{
    alarms->handles.loop = put_aside->handles.loop;
    tw__alarm_take_over(&alarms->chores, &put_aside->chores);
    return listen_and_connect(alarms, agenda);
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
