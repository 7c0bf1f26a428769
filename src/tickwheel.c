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
#include "os/lock.c"
#include "os/pages.c"
#include "os/thread.c"
#include "os/timerfd.c"

#include "base/alarm.c"
#include "base/base.c"
#include "base/ns.c"
#include "base/pass.c"
#include "base/period.c"
#include "base/stats.c"
#include "base/step.c"

#include "queue/manual.c"
#include "queue/now.c"
#include "queue/queue.c"
#include "queue/run.c"
#include "queue/timer.c"
#include "queue/wake.c"

#include "manager/calls.c"
#include "manager/changes.c"
#include "manager/core.c"
#include "manager/driver.c"
#include "manager/life.c"
#include "manager/manager.c"
#include "manager/manual.c"
#include "manager/quota.c"
#include "manager/releases.c"
#include "manager/shard.c"
#include "manager/shared_clock.c"
#include "manager/slab.c"
#include "manager/stripes.c"
#include "manager/sweep.c"
#include "manager/timers.c"
#include "manager/trim.c"
#include "manager/turn.c"
#include "manager/wakeup.c"
#include "manager/watch.c"
#include "manager/work.c"
#include "manager/worker.c"

#ifdef TW__LOW_THRESHOLDS
#include "manager/check.c"
#endif

#include "version.c"
/* NOLINTEND(bugprone-suspicious-include) */
