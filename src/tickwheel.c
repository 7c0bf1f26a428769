/*
 * libtickwheel, which is all that needs no libuv, as one file: `cc -Iinclude -c src/tickwheel.c`.
 *
 * One translation unit lets each layer inline the calls of those below, without link-time
 * optimisation.
 */
#include "os/system.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "wheel/advance.c"
#include "wheel/drain.c"
#include "wheel/show.c"
#include "wheel/slots.c"
#include "wheel/wheel.c"

#include "os/fork.c"
#include "os/pages.c"
#include "os/thread.c"
#include "os/timerfd.c"

#include "base/alarm.c"
#include "base/base.c"
#include "base/pass.c"
#include "base/period.c"
#include "base/stats.c"
#include "base/step.c"

#include "queue/queue.c"
#include "queue/run.c"
#include "queue/time.c"
#include "queue/timer.c"

#include "manager/calls.c"
#include "manager/changes.c"
#include "manager/driver.c"
#include "manager/manager.c"
#include "manager/manual.c"
#include "manager/quota.c"
#include "manager/releases.c"
#include "manager/sequence.c"
#include "manager/shard.c"
#include "manager/shutdown.c"
#include "manager/slab.c"
#include "manager/timers.c"
#include "manager/trim.c"
#include "manager/turn.c"
#include "manager/wakeup.c"
#include "manager/worker.c"
/* NOLINTEND(bugprone-suspicious-include) */

/* The tests check that CMakeLists.txt and meson.build say the same. */
const char *tw_version(void)
{
    return "0.4.0";
}
