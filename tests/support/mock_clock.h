/*
 * The system's clocks and timerfds, under a test's control. Link the target `mock_clock`.
 *
 * Until a test changes them, the clocks are the real ones. Timerfds stay real descriptors, and
 * follow the mock: when a call here returns, those whose time has come are readable. Any thread may
 * make these calls. Nothing here touches the machine's own clocks.
 */
#ifndef TICKWHEEL_TESTS_MOCK_CLOCK_H
#define TICKWHEEL_TESTS_MOCK_CLOCK_H

#include <tickwheel/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Two times for the wall clock, each on a whole minute. The second is past a 32-bit time_t. */
#define MOCK_YEAR_2030 TW_SEC(INT64_C(1893456000))
#define MOCK_YEAR_2040 TW_SEC(INT64_C(2208988800))

/* Stops the clocks at these times. Call it before making a queue: monotonic time may go back. */
void mock_clock_freeze(tw_ns monotonic, tw_ns wall);

/* Makes the clocks real again, and undoes every other call here. */
void mock_clock_reset(void);

/* Moves every clock forward, as work or a sleep would. */
void mock_clock_advance(tw_ns by);

/* Moves every clock but the monotonic one forward. */
void mock_clock_suspend(tw_ns duration);

/* Steps the wall clock, either way. Unless it is frozen, it runs on from there. */
void mock_clock_set_wall(tw_ns time);

/* Makes that step just after so many more reads, to land it inside a call of the library. */
void mock_clock_set_wall_after(unsigned reads, tw_ns time);

/* Moves every clock forward just after so many more reads, as a preemption or a suspend would. */
void mock_clock_stall_after(unsigned reads, tw_ns duration);

/* Makes this thread's next read of a clock call `hook` first, inside the library's call. */
void mock_clock_on_next_read(void (*hook)(void));

/* Shifts what the process reads from a clock against what its timerfds go by, either way. */
void mock_clock_shift(tw_clock clock, int64_t by);

/* Makes every timerfd go off now, whatever time it was set to. */
void mock_clock_wake_early(void);

/* Makes timerfd_settime() fail with this errno, or work again if it is 0. */
void mock_clock_refuse_settime(int error);

/* Makes each read move every clock forward, so that time passes inside the library too. */
void mock_clock_set_read_cost(tw_ns cost);

/* Makes reads round down to this, as on a machine whose clock moves in steps. */
void mock_clock_set_resolution(tw_ns step);

/* The time on a real clock. This is not counted as a read. */
tw_ns mock_clock_now(tw_clock clock);

/* How long until a timerfd goes off: 0 if it has, and TW_NEVER if it is disarmed. */
tw_ns mock_clock_time_until_readable(int fd);

/* How many times any timerfd has been set. */
uint64_t mock_clock_settimes(void);

#ifdef __cplusplus
}
#endif

#endif
