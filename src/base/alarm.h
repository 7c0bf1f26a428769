/* How a queue or a worker wakes the loop that runs it: by a descriptor, a host, or a timeout. */
#ifndef TICKWHEEL_BASE_ALARM_H
#define TICKWHEEL_BASE_ALARM_H

#include "../os/system.h"

#include <stdatomic.h>

#include "../private.h"

/* One thread at a time may change an alarm. Any other may ask for the timeout meanwhile. */
typedef struct {
    tw_clock clock;
    atomic_int fd;    /* -1 until it is asked for */
    atomic_int error; /* of the last attempt to set `fd` */
    tw__host host;
} tw__alarm;

void tw__alarm_init(tw__alarm *alarm, tw_clock clock);
void tw__alarm_destroy(tw__alarm *alarm);

/* Makes the descriptor unless it is there; then set the alarm. Returns 0 or a negative errno. */
int tw__alarm_open(tw__alarm *alarm);

/* The descriptor, if it exists and was last set without an error. Otherwise a negative errno. */
int tw__alarm_fd(const tw__alarm *alarm);

/* Sets the host's alarm and the descriptor, as tw__timerfd_set() does. */
void tw__alarm_set(tw__alarm *alarm, tw_ns time);

/* How long a loop may sleep if it is to wake at `time`, as tw_queue_timeout_ms() gives it. */
int tw__alarm_timeout_ms(const tw__alarm *alarm, tw_ns time, tw_ns now);

#endif
