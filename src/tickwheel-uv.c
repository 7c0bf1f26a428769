/*
 * libtickwheel-uv, the libuv adapter and the manager, as one file:
 * `cc -Iinclude -c src/tickwheel-uv.c`. Link it with tickwheel.c and libuv.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "handle.c"

#include "uv/adapter.c"

#include "manager/dispatch.c"
#include "manager/manager.c"
#include "manager/manual.c"
#include "manager/shutdown.c"
#include "manager/slab.c"
#include "manager/submit.c"
#include "manager/task.c"
#include "manager/worker.c"
/* NOLINTEND(bugprone-suspicious-include) */

_Static_assert(UV_VERSION_HEX >= 0x012c00, "tickwheel needs libuv 1.44 or later");
