/*
 * A descriptor that becomes readable at a given time. Both libraries use it, so all of this is
 * inline. The portable back end has none: opening one fails, and the other calls are never reached.
 */
#ifndef TICKWHEEL_OS_TIMERFD_H
#define TICKWHEEL_OS_TIMERFD_H

#include "system.h"

#include <errno.h>

#include "clock.h"

#if TW__HAS_TIMERFD

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/*
 * close() is a cancellation point, at which a cancelled thread would leave a free half done. It
 * also makes ThreadSanitizer report a race with the number's last user, whose close it did not see.
 */
static inline void tw__timerfd_close(int fd)
{
    syscall(SYS_close, fd);
}

/* Returns a disarmed descriptor that is closed on exec, or a negative errno. */
static inline int tw__timerfd_open(tw_clock clock)
{
    const int fd = timerfd_create(tw__clock_id(clock), TFD_NONBLOCK | TFD_CLOEXEC);

    if (fd < 0)
        return -errno;
    if (fd > STDERR_FILENO)
        return fd;

    /* A standard stream is closed. The program may yet print to that number, or reopen it. */
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int result = moved < 0 ? -EMFILE : moved;

    tw__timerfd_close(fd);
    return result;
}

/* Puts a new, disarmed timerfd under the number `fd`. Returns 0 or a negative errno. */
static inline int tw__timerfd_replace(int fd, tw_clock clock)
{
    const int fresh = tw__timerfd_open(clock);

    if (fresh < 0)
        return fresh;

    /* A child that has closed all that it inherited may be given the very same number. */
    if (fresh == fd)
        return 0;

    const int result = dup3(fresh, fd, O_CLOEXEC) < 0 ? -errno : 0;

    tw__timerfd_close(fresh);
    return result;
}

/* All zero disarms a timerfd, so that stands for TW_NEVER, and time 0 becomes 1 ns. */
static inline struct timespec tw__timerfd_time(tw_ns time)
{
    if (time == TW_NEVER)
        return (struct timespec){0};
    if (time == 0)
        return (struct timespec){.tv_nsec = 1};

    /* A 32-bit time_t would wrap a distant time into the past. */
    const uint64_t last_second = sizeof(time_t) < sizeof(int64_t) ? INT32_MAX : INT64_MAX;
    const uint64_t seconds = time / TW_SEC(1);

    return (struct timespec){.tv_sec = (time_t)(seconds < last_second ? seconds : last_second),
                             .tv_nsec = (long)(time % TW_SEC(1))};
}

/*
 * Makes the descriptor unreadable until a time on its clock; TW_NEVER disarms it.
 *
 * On the wall clock a step makes it readable too, even while it is disarmed. This call erases the
 * news of an earlier step, so read the wall clock after it, and set it again if that went back.
 */
static inline void tw__timerfd_set(int fd, tw_ns absolute_time)
{
    const struct itimerspec setting = {.it_value = tw__timerfd_time(absolute_time)};
    const int flags = TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET;

    /* Linux ignores the second flag on other clocks, but a sandbox that emulates it may refuse the
     * flag. The only other failure is ECANCELED, which reports a step and sets the time anyway. */
    if (timerfd_settime(fd, flags, &setting, NULL) != 0 && errno == EINVAL)
        timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

#else

static inline void tw__timerfd_close(int fd)
{
    (void)fd;
}

static inline int tw__timerfd_open(tw_clock clock)
{
    (void)clock;
    return -ENOTSUP;
}

static inline int tw__timerfd_replace(int fd, tw_clock clock)
{
    (void)fd;
    (void)clock;
    return -ENOTSUP;
}

static inline void tw__timerfd_set(int fd, tw_ns absolute_time)
{
    (void)fd;
    (void)absolute_time;
}

#endif

#endif
