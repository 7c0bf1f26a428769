/* What a thread that runs a libuv loop needs, beyond what libuv offers. */
#ifndef TICKWHEEL_OS_UV_THREAD_H
#define TICKWHEEL_OS_UV_THREAD_H

#include "system.h"

#include <uv.h>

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
