/*
 * libtickwheel-uv, the libuv adapter and the manager, as one file:
 * `cc -Iinclude -c src/tickwheel-uv.c`. Link it with tickwheel.c and libuv.
 */
#include "os/system.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "os/alarm_portable.c"
#include "os/alarm_timerfd.c"
#include "os/handles.c"
#include "os/loop.c"
#include "os/process.c"
#include "os/thread.c"

#include "uv/adapter.c"

#include "manager/agenda.c"
#include "manager/alarms.c"
#include "manager/by_id.c"
#include "manager/chores.c"
#include "manager/core.c"
#include "manager/dispatch.c"
#include "manager/driver_attached.c"
#include "manager/driver_threads.c"
#include "manager/filing.c"
#include "manager/inspect.c"
#include "manager/lanes.c"
#include "manager/life.c"
#include "manager/lock.c"
#include "manager/manager.c"
#include "manager/manual.c"
#include "manager/reclaim.c"
#include "manager/shard.c"
#include "manager/slab.c"
#include "manager/submit.c"
#include "manager/turn.c"
#include "manager/worker.c"
/* NOLINTEND(bugprone-suspicious-include) */

_Static_assert(UV_VERSION_HEX >= 0x012c00, "tickwheel needs libuv 1.44 or later");
