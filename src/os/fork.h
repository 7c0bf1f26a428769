/* Telling whether this process is a forked child of the one that made something. */
#ifndef TICKWHEEL_OS_FORK_H
#define TICKWHEEL_OS_FORK_H

#include "system.h"

#include <tickwheel/export.h>

/* Makes tw__fork_count() count from now on. */
TW_API void tw__watch_forks(void);

/* A number that changes in a forked child, and at no other time. */
TW_API unsigned tw__fork_count(void);

#endif
