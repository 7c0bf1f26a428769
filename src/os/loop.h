/*
 * Making a libuv loop in a process whose descriptors are short, or whose standard streams are
 * closed. Left to itself libuv may abort in both cases: in the second, when it comes to close a
 * descriptor under 3.
 */
#ifndef TICKWHEEL_OS_LOOP_H
#define TICKWHEEL_OS_LOOP_H

#include "system.h"

#include <uv.h>

/* One of libuv's error codes as a negative errno. They differ only on Windows. */
int tw__from_uv_error(int error);

/* uv_loop_init() that returns a negative errno, and takes none of the descriptors 0, 1 and 2. */
int tw__loop_init(uv_loop_t *loop);

/*
 * Between these two, no other thread makes a loop. Code that may hold a descriptor under 3 for a
 * moment needs that, or the loop would find the number taken, and then be given it after all.
 */
void tw__lock_descriptors(void);
void tw__unlock_descriptors(void);

#endif
