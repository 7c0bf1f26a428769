#include "handle.h"

#include <string.h>

#include <tickwheel/uv.h>

/* Only its address matters. A stranger's `data` may be anything, so it is compared, never read. */
static const char mark;

void tw_uv_mark(uv_handle_t *handle)
{
    handle->data = (void *)(uintptr_t)&mark;
}

void tw_uv_wipe_marks(void *memory, size_t size)
{
    /* The compiler would drop a plain store to memory that is about to be freed. */
    explicit_bzero(memory, size);
}

bool tw_uv_owns(const uv_handle_t *handle)
{
    return handle->data == &mark;
}
