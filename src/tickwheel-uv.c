/*
 * libtickwheel-uv, which runs queues and managers on libuv, as one file:
 * `cc -Iinclude -c src/tickwheel-uv.c`. Link it with tickwheel.c and libuv.
 */
#include "os/system.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "os/libuv.c"

#include "uv/adapter.c"
#include "uv/attached.c"
#include "uv/runner.c"
#include "uv/threads.c"
/* NOLINTEND(bugprone-suspicious-include) */

_Static_assert(UV_VERSION_HEX >= 0x012c00, "tickwheel needs libuv 1.44 or later");
