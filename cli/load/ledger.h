/* The program's own account of every timer, kept by its own clock reads. */
#ifndef TICKWHEEL_CLI_LEDGER_H
#define TICKWHEEL_CLI_LEDGER_H

#include "load.h"

#include <stddef.h>

#include <tickwheel/manager.h>

typedef struct load_ledger load_ledger;

/* The most that a ledger needs for each timer. */
size_t ledger_bytes_per_timer(const load_plan *plan);

/* Returns NULL if out of memory. Every page is touched here, so later growth is the library's. */
load_ledger *ledger_new(const load_plan *plan);
void ledger_free(load_ledger *ledger);

/* The manager's `on_worker_start`, with the ledger as its data. */
void ledger_join(unsigned worker, struct uv_loop_s *loop, void *data);

/* Starts the timer with this number. Any thread may. Returns what the manager answered. */
int ledger_start(load_ledger *ledger, tw_manager *manager, size_t timer);

/* Cancels the plan's share of the timers, spread evenly. Call it once all have been started. */
void ledger_cancel_share(load_ledger *ledger, tw_manager *manager);

/* The planned calls that have been made or cancelled so far. Any thread may ask. */
uint64_t ledger_calls_settled(const load_ledger *ledger);

/* Checks every timer, and fills in the counts and the lateness. The workers must have ended. */
void ledger_audit(const load_ledger *ledger, load_result *result);

#endif
