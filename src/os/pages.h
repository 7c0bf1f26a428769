/*
 * Memory straight from the system. Unlike malloc()'s, it can be given back a page at a time, and a
 * thread that asks for it does not get an arena of its own.
 */
#ifndef TICKWHEEL_OS_PAGES_H
#define TICKWHEEL_OS_PAGES_H

#include "system.h"

#include <stddef.h>

/* Returns zeroed memory that costs nothing until it is touched, or NULL. */
void *tw__pages_new(size_t size);

/* Takes the size that the memory was made with. Accepts NULL. */
void tw__pages_free(void *pages, size_t size);

/* Gives back the whole pages within a range. They stay usable, and are zero or as they were. */
void tw__pages_discard(void *start, size_t size);

#endif
