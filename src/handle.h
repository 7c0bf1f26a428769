/* The mark by which tw_uv_owns() knows a libuv handle of the adapter or of the manager. */
#ifndef TICKWHEEL_HANDLE_H
#define TICKWHEEL_HANDLE_H

#include <stddef.h>

#include <uv.h>

/* The struct that has `*pointer` as its `member`. A marked handle has no `data` to say so. */
#define container_of(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Marks a handle as ours, by its `data` field. */
void tw_uv_mark(uv_handle_t *handle);

/* Call before freeing memory with marked handles: libuv's init calls leave `data` as it is, so a
 * user's handle in that memory would inherit the mark. */
void tw_uv_wipe_marks(void *memory, size_t size);

#endif
