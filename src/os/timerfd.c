/* Linux's timer descriptors, also where a sandbox or a tool that fakes the time is in the way. */
#include "system.h"

#include "clock.h"

#if defined(__linux__) && !defined(TW_PORTABLE)

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/*
 * close() is a cancellation point, at which a cancelled thread would leave a free half done. It
 * also makes ThreadSanitizer report a race with the number's last user, whose close it did not see.
 */
void tw__timerfd_close(int fd)
{
    syscall(SYS_close, fd);
}

/* A `value` of 0 disarms. ECANCELED reports a step of the wall clock, but the time is set. */
static int set_timerfd(int fd, int flags, tw_ns value)
{
    const struct itimerspec setting = {.it_value = tw__to_timespec(value)};

    return timerfd_settime(fd, flags, &setting, NULL) == 0 || errno == ECANCELED ? 0 : -errno;
}

int tw__timerfd_stop(int fd)
{
    return set_timerfd(fd, 0, 0);
}

/* A wait, unlike a time, means the same to the kernel however its clock is shifted against ours. */
static int set_timerfd_wait(int fd, tw_ns wait)
{
    /* The absolute time of 1 ns has passed on any clock. */
    return wait > 0 ? set_timerfd(fd, 0, wait) : set_timerfd(fd, TFD_TIMER_ABSTIME, 1);
}

/*
 * Time that passes between our clock read and the kernel's is added to the wait. If that was much,
 * because the thread was preempted or the machine suspended, the wait is worked out again.
 */
static int set_timerfd_until(int fd, tw_clock clock, tw_ns time)
{
    const tw_ns tolerance = TW_US(100);
    tw_ns now = tw__clock_read(clock);

    for (int tries_left = 2;; tries_left--) {
        const tw_ns counted_from = now;
        const int error = set_timerfd_wait(fd, tw_ns_sub(time, now));

        if (error != 0 || time <= now || tries_left == 0)
            return error;
        now = tw__clock_read(clock);
        if (now < time && tw_ns_sub(now, counted_from) <= tolerance)
            return 0;
    }
}

/* Whether a descriptor that was just set to `time` will go off when our wall clock gets there. */
static bool timerfd_agrees(int fd, tw_ns time)
{
    const tw_ns tolerance = TW_MS(1);
    struct itimerspec setting;

    if (timerfd_gettime(fd, &setting) != 0)
        return true;

    const tw_ns kernels_wait =
        (tw_ns)setting.it_value.tv_sec * TW_SEC(1) + (tw_ns)setting.it_value.tv_nsec;
    const tw_ns our_wait = tw_ns_sub(time, tw__clock_read(TW_CLOCK_WALL));

    /* The kernel cannot count as far as we can. A wait of a year is checked again when it ends. */
    if (kernels_wait < our_wait)
        return kernels_wait > TW_SEC(365 * 86400);
    return kernels_wait - our_wait <= tolerance;
}

/*
 * Only an absolute time follows a step of the wall clock. If a tool that fakes the time has shifted
 * our clock, the kernel can tell us of no step, and short waits have to do instead.
 */
static int set_wall_timerfd(int fd, tw_ns time)
{
    const tw_ns value = time == TW_NEVER ? 0 : time + (time == 0);
    int error = set_timerfd(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, value);

    /* A sandbox that emulates Linux may not know the second flag. */
    if (error == -EINVAL)
        error = set_timerfd(fd, TFD_TIMER_ABSTIME, value);
    if (error != 0 || time == TW_NEVER || timerfd_agrees(fd, time))
        return error;

    const tw_ns wait = tw_ns_sub(time, tw__clock_read(TW_CLOCK_WALL));

    return set_timerfd_wait(fd, smaller_of(wait, TW__LONGEST_WALL_SLEEP));
}

int tw__timerfd_set(int fd, tw_clock clock, tw_ns time)
{
    if (clock == TW_CLOCK_WALL)
        return set_wall_timerfd(fd, time);
    if (time == TW_NEVER)
        return tw__timerfd_stop(fd);
    return set_timerfd_until(fd, clock, time);
}

/* read() is a cancellation point too. */
bool tw__timerfd_drain(int fd)
{
    uint64_t expiries;

    return syscall(SYS_read, fd, &expiries, sizeof expiries) >= 0 || errno != EAGAIN;
}

int tw__timerfd_open(tw_clock clock)
{
    const int fd = timerfd_create(tw__clock_id(clock), TFD_NONBLOCK | TFD_CLOEXEC);

    if (fd < 0)
        return -errno;

    /* A sandbox may let us make a timerfd, and yet refuse to set it. */
    const int error = tw__timerfd_stop(fd);

    if (error != 0) {
        tw__timerfd_close(fd);
        return error;
    }
    if (fd > STDERR_FILENO)
        return fd;

    /* A standard stream is closed. The program may yet print to that number, or reopen it. */
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int result = moved < 0 ? -EMFILE : moved;

    tw__timerfd_close(fd);
    return result;
}

int tw__timerfd_replace(int fd, tw_clock clock)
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

#else

void tw__timerfd_close(int fd)
{
    (void)fd;
}

int tw__timerfd_open(tw_clock clock)
{
    (void)clock;
    return -ENOTSUP;
}

int tw__timerfd_replace(int fd, tw_clock clock)
{
    (void)fd;
    (void)clock;
    return -ENOTSUP;
}

int tw__timerfd_stop(int fd)
{
    (void)fd;
    return -ENOTSUP;
}

int tw__timerfd_set(int fd, tw_clock clock, tw_ns time)
{
    (void)fd;
    (void)clock;
    (void)time;
    return -ENOTSUP;
}

bool tw__timerfd_drain(int fd)
{
    (void)fd;
    return false;
}

#endif
