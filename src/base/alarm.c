#include "alarm.h"

#include <errno.h>

#include "../os/clock.h"

void tw__alarm_init(tw__alarm *alarm, tw_clock clock)
{
    *alarm = (tw__alarm){.clock = clock, .fd = -1};
}

/* The descriptor is not disarmed first: after a fork, the other process shares it. */
void tw__alarm_destroy(tw__alarm *alarm)
{
    if (alarm->fd >= 0)
        tw__timerfd_close(alarm->fd);
}

int tw__alarm_open(tw__alarm *alarm)
{
    const int fd = alarm->fd >= 0 ? alarm->fd : tw__timerfd_open(alarm->clock);

    if (fd < 0)
        return fd;
    alarm->fd = fd;
    return 0;
}

int tw__alarm_fd(const tw__alarm *alarm)
{
    const int fd = alarm->fd;
    const int error = fd >= 0 ? alarm->error : -EBADF;

    return error != 0 ? error : fd;
}

void tw__alarm_set(tw__alarm *alarm, tw_ns time)
{
    if (alarm->host.set_alarm != NULL)
        alarm->host.set_alarm(time, alarm->host.context);
    if (alarm->fd < 0)
        return;

    /* A descriptor that could not be set must not stay readable. The next pass tries again. */
    alarm->error = tw__timerfd_set(alarm->fd, alarm->clock, time);
    if (alarm->error != 0)
        tw__timerfd_drain(alarm->fd);
}

int tw__alarm_timeout_ms(const tw__alarm *alarm, tw_ns time, tw_ns now)
{
    if (time == TW_NEVER)
        return -1;

    /* With a descriptor to report steps and suspends, any clock may sleep as long as this one. */
    const tw_clock clock = tw__alarm_fd(alarm) >= 0 ? TW_CLOCK_MONOTONIC : alarm->clock;

    return tw__sleep_ms(clock, tw_ns_sub(time, now));
}
