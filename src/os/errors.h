/* libuv's error codes as negative errnos. They are the same thing everywhere but on Windows. */
#ifndef TICKWHEEL_OS_ERRORS_H
#define TICKWHEEL_OS_ERRORS_H

#include "system.h"

#include <errno.h>

#include <uv.h>

/* These are the ways in which making a loop, a handle, a lock or a thread can fail. */
static inline int tw__from_uv_error(int error)
{
#ifdef _WIN32
    switch (error) {
    case 0:
        return 0;
    case UV_EACCES:
        return -EACCES;
    case UV_EAGAIN:
        return -EAGAIN;
    case UV_EINVAL:
        return -EINVAL;
    case UV_EMFILE:
        return -EMFILE;
    case UV_ENOMEM:
        return -ENOMEM;
    default:
        return -EIO;
    }
#else
    return error;
#endif
}

#endif
