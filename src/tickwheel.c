/*
 * libtickwheel, the wheel and the queue, as one file: `cc -Iinclude -c src/tickwheel.c`.
 *
 * One translation unit lets the queue inline the wheel's calls without link-time optimisation.
 */
#include "os/system.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "wheel/advance.c"
#include "wheel/drain.c"
#include "wheel/show.c"
#include "wheel/slots.c"
#include "wheel/wheel.c"

#include "base/base.c"
#include "base/period.c"
#include "base/step.c"

#include "queue/alarm.c"
#include "queue/clock.c"
#include "queue/manual.c"
#include "queue/neighbours.c"
#include "queue/ns.c"
#include "queue/queue.c"
#include "queue/run.c"
#include "queue/stats.c"
#include "queue/timer.c"

#include "version.c"
/* NOLINTEND(bugprone-suspicious-include) */
