/* What a libuv loop and its thread need of the system, beyond what libuv offers. */
#ifndef TICKWHEEL_OS_LIBUV_H
#define TICKWHEEL_OS_LIBUV_H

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

/*
 * Starts a thread that has `stack_size` for the user's code; 0 is the default. Returns 0 or a
 * negative errno.
 */
int tw__thread_start(uv_thread_t *thread, size_t stack_size, uv_thread_cb run, void *argument);

/* Names the calling thread for debuggers, where the system can. At most 15 bytes. */
void tw__thread_set_name(const char *name);

/* Lets a thread end without being joined. */
void tw__thread_detach(uv_thread_t thread);

#endif
