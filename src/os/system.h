/*
 * Which system this is, and the feature macros that make its headers declare what we use under a
 * plain -std=c11. Those macros only count before the first system header, so include this first.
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

#endif
