#include "agenda.h"

#include "../compiler.h"
#include "../os/clock.h"
#include "../os/errors.h"

int tw__agenda_init(tw__agenda *agenda)
{
    const int error = uv_mutex_init(&agenda->mutex);

    if (error == 0)
        tw__agenda_connect(agenda, NULL, NULL);
    return tw__from_uv_error(error);
}

void tw__agenda_destroy(tw__agenda *agenda)
{
    uv_mutex_destroy(&agenda->mutex);
}

void tw__agenda_connect(tw__agenda *agenda, tw__alarm *timers, tw__alarm *chores)
{
    uv_mutex_lock(&agenda->mutex);
    for (int work = 0; work < KINDS_OF_WORK; work++)
        agenda->times[work] = TW_NEVER;
    agenda->awake = false;
    agenda->timers = (tw__agenda_alarm){.alarm = timers, .set_for = TW_NEVER};
    agenda->chores = (tw__agenda_alarm){.alarm = chores, .set_for = TW_NEVER};
    uv_mutex_unlock(&agenda->mutex);
}

static tw_ns earliest_time(const tw__agenda *agenda, tw__work first, tw__work last)
{
    tw_ns earliest = TW_NEVER;

    for (unsigned work = first; work <= last; work++) {
        if (agenda->times[work] < earliest)
            earliest = agenda->times[work];
    }
    return earliest;
}

static tw_ns time_for_timers(const tw__agenda *agenda)
{
    return agenda->timers.alarm != NULL ? earliest_time(agenda, WORK_FILING, WORK_PASS) : TW_NEVER;
}

static tw_ns time_for_chores(const tw__agenda *agenda)
{
    return earliest_time(agenda, WORK_RELEASES, WORK_TURN);
}

static void set_alarm(tw__agenda_alarm *setting, tw_ns time)
{
    if (setting->alarm == NULL || (time == setting->set_for && !setting->spent))
        return;
    tw__alarm_set(setting->alarm, time);
    setting->set_for = time;
    setting->spent = false;
}

static void set_alarms(tw__agenda *agenda)
{
    set_alarm(&agenda->timers, time_for_timers(agenda));
    set_alarm(&agenda->chores, time_for_chores(agenda));
}

void tw__agenda_ask(tw__agenda *agenda, tw__work work, tw_ns time)
{
    uv_mutex_lock(&agenda->mutex);
    if (time < agenda->times[work]) {
        agenda->times[work] = time;
        if (!agenda->awake)
            set_alarms(agenda);
    }
    uv_mutex_unlock(&agenda->mutex);
}

OUT_OF_LINE void tw__agenda_ask_within(tw__agenda *agenda, tw__work work, tw_ns delay)
{
    tw__agenda_ask(agenda, work, tw_ns_add(tw__clock_read(TW_CLOCK_MONOTONIC), delay));
}

void tw__agenda_ring(tw__agenda *agenda)
{
    tw__agenda_ask(agenda, WORK_TURN, 0);
}

static bool has_rung(const tw__agenda_alarm *setting)
{
    return setting->alarm != NULL && setting->alarm->rang;
}

bool tw__agenda_rang(const tw__agenda *agenda)
{
    return has_rung(&agenda->timers) || has_rung(&agenda->chores);
}

static void note_if_rung(tw__agenda_alarm *setting)
{
    if (has_rung(setting)) {
        setting->alarm->rang = false;
        setting->spent = true;
    }
}

tw__work_due tw__agenda_wake(tw__agenda *agenda, tw_ns now)
{
    const tw_ns monotonic_now = tw__clock_read(TW_CLOCK_MONOTONIC);
    tw__work_due result;

    uv_mutex_lock(&agenda->mutex);
    agenda->awake = true;
    note_if_rung(&agenda->timers);
    note_if_rung(&agenda->chores);
    for (int work = 0; work < KINDS_OF_WORK; work++) {
        result.due[work] = agenda->times[work] <= (work <= WORK_PASS ? now : monotonic_now);
        if (result.due[work])
            agenda->times[work] = TW_NEVER;
    }
    uv_mutex_unlock(&agenda->mutex);
    return result;
}

bool tw__agenda_sleep(tw__agenda *agenda, tw_ns next_pass, tw_ns now)
{
    uv_mutex_lock(&agenda->mutex);
    agenda->times[WORK_PASS] = next_pass;

    /* The manual clock has no alarm, and it can reach TW_NEVER. */
    const tw_ns timers = time_for_timers(agenda);
    const bool idle = (timers > now || timers == TW_NEVER) && time_for_chores(agenda) > 0;

    if (idle) {
        agenda->awake = false;
        set_alarms(agenda);
    }
    uv_mutex_unlock(&agenda->mutex);
    return idle;
}
