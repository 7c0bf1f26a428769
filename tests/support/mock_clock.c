#include "mock_clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/timerfd.h>
#include <time.h>

enum { CLOCKS = TW_CLOCK_WALL + 1, MAX_DESCRIPTORS = 1024, PATIENCE_MS = 1000 };

typedef struct {
    tw_ns goes_off_at; /* TW_NEVER while it is disarmed */
    tw_clock clock;
    tw_clock counts_on; /* a relative wait on the wall clock follows no step */
    bool in_use;
    bool reports_steps;
    bool gone_off; /* since it was last set */
} mock_timerfd;

typedef struct {
    bool frozen;
    tw_ns offsets[CLOCKS]; /* added to the real time modulo 2^64, or to 0 while frozen */
    tw_ns shifts[CLOCKS];  /* added to that for the process, but not for its timerfds */
    int settime_error;
    tw_ns read_cost;
    tw_ns resolution;
    unsigned reads_until_step;
    tw_ns step_to;
    unsigned reads_until_stall;
    tw_ns stall;
} mock_settings;

static _Thread_local void (*next_read_hook)(void);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static mock_settings mock;
static uint64_t settimes_so_far;
static mock_timerfd timerfds[MAX_DESCRIPTORS];
static int timerfds_end;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __real_clock_gettime(clockid_t id, struct timespec *time);
int __real_timerfd_create(int id, int flags);
int __real_timerfd_settime(int fd, int flags, const struct itimerspec *setting,
                           struct itimerspec *previous);
int __real_timerfd_gettime(int fd, struct itimerspec *setting);
/* NOLINTEND(bugprone-reserved-identifier) */

static tw_clock clock_of(clockid_t id)
{
    if (id == CLOCK_REALTIME)
        return TW_CLOCK_WALL;
    return id == CLOCK_BOOTTIME ? TW_CLOCK_BOOTTIME : TW_CLOCK_MONOTONIC;
}

static clockid_t id_of(tw_clock clock)
{
    if (clock == TW_CLOCK_WALL)
        return CLOCK_REALTIME;
    return clock == TW_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

static tw_ns from_timespec(struct timespec time)
{
    return (tw_ns)time.tv_sec * TW_SEC(1) + (tw_ns)time.tv_nsec;
}

static struct timespec to_timespec(tw_ns time)
{
    return (struct timespec){.tv_sec = (time_t)(time / TW_SEC(1)),
                             .tv_nsec = (long)(time % TW_SEC(1))};
}

static tw_ns time_on(tw_clock clock)
{
    struct timespec real = {0};

    if (!mock.frozen)
        __real_clock_gettime(id_of(clock), &real);
    return from_timespec(real) + mock.offsets[clock];
}

/* Sets the real timerfd to go off after `delay`, where 0 disarms it. Fails once it is closed. */
static bool set_real_timerfd(int fd, tw_ns delay)
{
    const struct itimerspec setting = {.it_value = to_timespec(delay)};

    timerfds[fd].in_use = __real_timerfd_settime(fd, 0, &setting, NULL) == 0;
    return timerfds[fd].in_use;
}

static void make_readable(int fd)
{
    struct pollfd watched = {.fd = fd, .events = POLLIN};

    timerfds[fd].gone_off = true;
    if (set_real_timerfd(fd, 1))
        poll(&watched, 1, PATIENCE_MS);
}

static void follow_clock(int fd)
{
    const mock_timerfd *const timerfd = &timerfds[fd];

    if (!timerfd->in_use || timerfd->gone_off || timerfd->goes_off_at == TW_NEVER)
        return;

    const tw_ns now = time_on(timerfd->counts_on);

    if (timerfd->goes_off_at <= now)
        make_readable(fd);
    else if (!mock.frozen)
        set_real_timerfd(fd, timerfd->goes_off_at - now);
}

static void update_timerfds(bool wall_stepped)
{
    for (int fd = 0; fd < timerfds_end; fd++) {
        if (wall_stepped && timerfds[fd].in_use && timerfds[fd].reports_steps)
            make_readable(fd);
        else
            follow_clock(fd);
    }
}

static void advance_all(tw_ns by)
{
    for (int clock = 0; clock < CLOCKS; clock++)
        mock.offsets[clock] += by;
    update_timerfds(false);
}

static void step_wall(tw_ns time)
{
    mock.offsets[TW_CLOCK_WALL] += time - time_on(TW_CLOCK_WALL);
    update_timerfds(true);
}

void mock_clock_freeze(tw_ns monotonic, tw_ns wall)
{
    pthread_mutex_lock(&mutex);
    mock = (mock_settings){.frozen = true};
    mock.offsets[TW_CLOCK_MONOTONIC] = monotonic;
    mock.offsets[TW_CLOCK_BOOTTIME] = monotonic;
    mock.offsets[TW_CLOCK_WALL] = wall;
    pthread_mutex_unlock(&mutex);
}

void mock_clock_reset(void)
{
    pthread_mutex_lock(&mutex);
    mock = (mock_settings){.frozen = false};
    pthread_mutex_unlock(&mutex);
}

void mock_clock_advance(tw_ns by)
{
    pthread_mutex_lock(&mutex);
    advance_all(by);
    pthread_mutex_unlock(&mutex);
}

/* Linux reports a resume to the wall clock's timerfds as it does a step. */
void mock_clock_suspend(tw_ns duration)
{
    pthread_mutex_lock(&mutex);
    mock.offsets[TW_CLOCK_BOOTTIME] += duration;
    mock.offsets[TW_CLOCK_WALL] += duration;
    update_timerfds(true);
    pthread_mutex_unlock(&mutex);
}

void mock_clock_set_wall(tw_ns time)
{
    pthread_mutex_lock(&mutex);
    step_wall(time);
    pthread_mutex_unlock(&mutex);
}

void mock_clock_set_wall_after(unsigned reads, tw_ns time)
{
    pthread_mutex_lock(&mutex);
    mock.reads_until_step = reads;
    mock.step_to = time;
    if (reads == 0)
        step_wall(time);
    pthread_mutex_unlock(&mutex);
}

void mock_clock_on_next_read(void (*hook)(void))
{
    next_read_hook = hook;
}

void mock_clock_shift(tw_clock clock, int64_t by)
{
    pthread_mutex_lock(&mutex);
    mock.shifts[clock] += (tw_ns)by;
    pthread_mutex_unlock(&mutex);
}

void mock_clock_wake_early(void)
{
    pthread_mutex_lock(&mutex);
    for (int fd = 0; fd < timerfds_end; fd++) {
        if (timerfds[fd].in_use)
            make_readable(fd);
    }
    pthread_mutex_unlock(&mutex);
}

void mock_clock_refuse_settime(int error)
{
    pthread_mutex_lock(&mutex);
    mock.settime_error = error;
    pthread_mutex_unlock(&mutex);
}

void mock_clock_stall_after(unsigned reads, tw_ns duration)
{
    pthread_mutex_lock(&mutex);
    mock.reads_until_stall = reads;
    mock.stall = duration;
    pthread_mutex_unlock(&mutex);
}

void mock_clock_set_read_cost(tw_ns cost)
{
    pthread_mutex_lock(&mutex);
    mock.read_cost = cost;
    pthread_mutex_unlock(&mutex);
}

void mock_clock_set_resolution(tw_ns step)
{
    pthread_mutex_lock(&mutex);
    mock.resolution = step;
    pthread_mutex_unlock(&mutex);
}

tw_ns mock_clock_now(tw_clock clock)
{
    pthread_mutex_lock(&mutex);

    const tw_ns now = time_on(clock) + mock.shifts[clock];

    pthread_mutex_unlock(&mutex);
    return now;
}

static tw_ns time_left_on(const mock_timerfd *timerfd)
{
    const tw_ns now = time_on(timerfd->counts_on);

    if (timerfd->gone_off || timerfd->goes_off_at <= now)
        return 0;
    return timerfd->goes_off_at == TW_NEVER ? TW_NEVER : timerfd->goes_off_at - now;
}

tw_ns mock_clock_time_until_readable(int fd)
{
    pthread_mutex_lock(&mutex);

    const tw_ns left = time_left_on(&timerfds[fd]);

    pthread_mutex_unlock(&mutex);
    return left;
}

uint64_t mock_clock_settimes(void)
{
    pthread_mutex_lock(&mutex);

    const uint64_t settimes = settimes_so_far;

    pthread_mutex_unlock(&mutex);
    return settimes;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __wrap_clock_gettime(clockid_t id, struct timespec *time)
{
    if (id != id_of(clock_of(id)))
        return __real_clock_gettime(id, time);

    void (*const hook)(void) = next_read_hook;

    next_read_hook = NULL;
    if (hook != NULL)
        hook();

    pthread_mutex_lock(&mutex);
    if (mock.read_cost != 0)
        advance_all(mock.read_cost);

    const tw_ns now = time_on(clock_of(id)) + mock.shifts[clock_of(id)];

    *time = to_timespec(mock.resolution != 0 ? now - now % mock.resolution : now);
    if (mock.reads_until_step > 0 && --mock.reads_until_step == 0)
        step_wall(mock.step_to);
    if (mock.reads_until_stall > 0 && --mock.reads_until_stall == 0)
        advance_all(mock.stall);
    pthread_mutex_unlock(&mutex);
    return 0;
}

int __wrap_timerfd_create(int id, int flags)
{
    pthread_mutex_lock(&mutex);

    const int fd = __real_timerfd_create(id, flags);

    if (fd >= 0 && fd < MAX_DESCRIPTORS) {
        timerfds[fd] = (mock_timerfd){.goes_off_at = TW_NEVER, .clock = clock_of(id)};
        timerfds_end = fd < timerfds_end ? timerfds_end : fd + 1;
    }
    pthread_mutex_unlock(&mutex);
    return fd;
}

static bool set_mock_timerfd(int fd, int flags, tw_ns value)
{
    mock_timerfd *const timerfd = &timerfds[fd];
    const bool is_absolute = (flags & TFD_TIMER_ABSTIME) != 0;
    const bool is_wall = timerfd->clock == TW_CLOCK_WALL;
    const bool is_open = set_real_timerfd(fd, 0);

    timerfd->counts_on = is_wall && !is_absolute ? TW_CLOCK_MONOTONIC : timerfd->clock;

    const tw_ns from = is_absolute ? 0 : time_on(timerfd->counts_on);

    timerfd->goes_off_at = value == 0 || value > TW_NEVER - from ? TW_NEVER : from + value;
    timerfd->reports_steps = is_wall && is_absolute && (flags & TFD_TIMER_CANCEL_ON_SET);
    timerfd->gone_off = false;
    follow_clock(fd);
    return is_open;
}

/* Intervals are not mocked, since the library sets none. */
int __wrap_timerfd_settime(int fd, int flags, const struct itimerspec *setting,
                           struct itimerspec *previous)
{
    if (fd < 0 || fd >= MAX_DESCRIPTORS)
        return __real_timerfd_settime(fd, flags, setting, previous);

    pthread_mutex_lock(&mutex);
    settimes_so_far++;

    int error = mock.settime_error;

    if (error == 0 && !set_mock_timerfd(fd, flags, from_timespec(setting->it_value)))
        error = EBADF;
    pthread_mutex_unlock(&mutex);
    if (error != 0)
        errno = error;
    return error == 0 ? 0 : -1;
}

int __wrap_timerfd_gettime(int fd, struct itimerspec *setting)
{
    if (fd < 0 || fd >= MAX_DESCRIPTORS)
        return __real_timerfd_gettime(fd, setting);

    pthread_mutex_lock(&mutex);

    const mock_timerfd *const timerfd = &timerfds[fd];
    const tw_ns now = time_on(timerfd->counts_on);
    const bool is_waiting = timerfd->goes_off_at != TW_NEVER && timerfd->goes_off_at > now;

    *setting =
        (struct itimerspec){.it_value = to_timespec(is_waiting ? timerfd->goes_off_at - now : 0)};
    pthread_mutex_unlock(&mutex);
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
