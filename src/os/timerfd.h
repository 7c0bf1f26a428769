/*
 * A descriptor that becomes readable at a given time. A failure is a negative errno. The portable
 * back end has no such descriptor, so opening one is -ENOTSUP.
 */
#ifndef TICKWHEEL_OS_TIMERFD_H
#define TICKWHEEL_OS_TIMERFD_H

#include "system.h"

#include <tickwheel/queue.h>

/* Returns a disarmed descriptor that is closed on exec, and is not 0, 1 or 2. */
TW_API int tw__timerfd_open(tw_clock clock);
TW_API void tw__timerfd_close(int fd);

/* Puts a new, disarmed timerfd under the number `fd`. */
TW_API int tw__timerfd_replace(int fd, tw_clock clock);

/*
 * Makes the descriptor unreadable until a time on its clock; TW_NEVER disarms it. It may go off
 * early, so set it again whenever it has gone off.
 *
 * On the wall clock a step makes it readable too, even while it is disarmed. This call erases the
 * news of an earlier step, so read the wall clock after it, and set it again if that went back.
 */
TW_API int tw__timerfd_set(int fd, tw_clock clock, tw_ns time);

/* Makes the descriptor unreadable until it is set again, whatever the wall clock does. */
TW_API int tw__timerfd_stop(int fd);

/* Makes the descriptor unreadable, and returns whether it was readable. */
bool tw__timerfd_drain(int fd);

#endif
