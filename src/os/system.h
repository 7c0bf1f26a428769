/*
 * What the library needs of the system: memory, news of a fork, and timer descriptors. First come
 * the feature macros that make the system's headers declare those under a plain -std=c11. They only
 * count before the first system header, so include this first.
 */
#ifndef TICKWHEEL_OS_SYSTEM_H
#define TICKWHEEL_OS_SYSTEM_H

/* NOLINTBEGIN(bugprone-reserved-identifier): the systems' own names */

/* macOS and the BSDs declare everything unless a macro asks for less. */
#if defined(__linux__) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif

#ifdef _WIN32
#ifndef _WIN32_WINNT
#define _WIN32_WINNT 0x0602 /* Windows 8, for the precise wall clock */
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN /* or <windows.h> brings the old sockets, which clash with libuv's */
#endif
#endif

/* NOLINTEND(bugprone-reserved-identifier) */

#include <tickwheel/queue.h>

/*
 * pages.c: memory straight from the system. Unlike malloc()'s, it can be given back a page at a
 * time, and a thread that asks for it does not get an arena of its own.
 */

/* Returns zeroed memory that costs nothing until it is touched, or NULL. */
void *tw__pages_new(size_t size);

/* Takes the size that the memory was made with. Accepts NULL. */
void tw__pages_free(void *pages, size_t size);

/* Gives back the whole pages within a range. They stay usable, and are zero or as they were. */
void tw__pages_discard(void *start, size_t size);

/* fork.c: telling whether this process is a forked child of the one that made something. */

/* Makes tw__fork_count() count from now on. */
TW_API void tw__watch_forks(void);

/* A number that changes in a forked child, and at no other time. */
TW_API unsigned tw__fork_count(void);

/*
 * timerfd.c: a descriptor that becomes readable at a given time. A failure is a negative errno. The
 * portable back end has no such descriptor, so opening one is -ENOTSUP.
 */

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
