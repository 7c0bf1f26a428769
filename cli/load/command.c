/* tickwheel load: reads the flags into a plan, and refuses one that cannot work. */
#include "ledger.h"

#include "commands.h"
#include "flags.h"
#include "text.h"

#include <stdlib.h>

#define MAX_TIMERS 100000000

/* A century, so that no deadline comes near the end of a 64-bit clock. */
#define LONGEST_RUN TW_SEC(UINT64_C(36500) * 86400)

/* The most that the manager needs for a timer. */
enum { LIBRARY_BYTES_PER_TIMER = 112 };

enum { TIMERS, DELAY, SEED, PERIOD, CALLS, CANCEL, WORKERS, THREADS, TICK, JSON, END };

static const command_help help = {
    "tickwheel load",
    "Starts real timers on the manager, waits for them all, checks every one, and\n"
    "reports what they cost and how late they were. Ctrl-C reports what has run.\n"
    "The exit status is 1 if a timer was early, lost or called too often.",
};

static bool repetition_makes_sense(const load_plan *plan, const flag *flags)
{
    if (plan->period != 0 && flags[CALLS].text == NULL) {
        refuse_flag(&flags[PERIOD], "--calls N as well, to say when the timers stop");
        return false;
    }
    if (plan->period == 0 && plan->calls > 1) {
        refuse_flag(&flags[CALLS], "a --period above 0 as well, to space the calls");
        return false;
    }
    if (plan->period != 0 && plan->calls - 1 > (LONGEST_RUN - plan->delay.most) / plan->period) {
        refuse_flag(&flags[CALLS], "the last call within %s, but --period is %s",
                    format_duration(LONGEST_RUN).text, format_duration(plan->period).text);
        return false;
    }
    return true;
}

static bool fits_in_memory(const load_plan *plan, const flag *timers)
{
    const uint64_t needed = plan->timers * (LIBRARY_BYTES_PER_TIMER + ledger_bytes_per_timer(plan));
    const uint64_t available = memory_available();

    if (needed > available)
        refuse_flag(timers, "no more than fit in memory: these need %s, and %s is available",
                    format_bytes(needed).text, format_bytes(available).text);
    return needed <= available;
}

int load_command(int argc, char **argv)
{
    load_plan plan = {.calls = 1};
    load_result result = {0};
    bool json = false;
    flag flags[] = {
        [TIMERS] = {"timers", FLAG_COUNT, &plan.timers, "1M", "how many to start, up to 100M", 1,
                    MAX_TIMERS},
        [DELAY] = {"delay", FLAG_RANGE, &plan.delay, "1s..3s",
                   "each timer's delay, uniform over the range", 0, LONGEST_RUN},
        [SEED] = {"seed", FLAG_COUNT, &plan.seed, "1", "the same seed gives the same delays", 0,
                  UINT64_MAX},
        [PERIOD] = {"period", FLAG_DURATION, &plan.period, NULL,
                    "make the timers periodic; needs --calls", 0, LONGEST_RUN},
        [CALLS] = {"calls", FLAG_COUNT, &plan.calls, NULL,
                   "each periodic timer stops itself after N calls", 1, MAX_CALLS},
        [CANCEL] = {"cancel", FLAG_SHARE, &plan.cancel_share, "0",
                    .help = "cancel this share, like 30%, after the last start"},
        [WORKERS] = {"workers", FLAG_COUNT, &plan.workers, "1", "the manager's worker threads", 1,
                     TW_MAX_WORKERS},
        [THREADS] = {"threads", FLAG_COUNT, &plan.threads, "1", "threads that start timers", 1,
                     MAX_THREADS},
        [TICK] = {"tick", FLAG_DURATION, &plan.tick, "1ms", "deadlines round up to this", TW_US(1),
                  TW_SEC(3600)},
        [JSON] = {"json", FLAG_SWITCH, &json, .help = "print one JSON object, not the report"},
        [END] = {0},
    };
    int status = EXIT_SUCCESS;

    if (!read_flags(argc, argv, &help, flags, &status))
        return status;
    if (!repetition_makes_sense(&plan, flags) || !fits_in_memory(&plan, &flags[TIMERS]))
        return EXIT_USAGE;
    if (!run_load(&plan, &result))
        return EXIT_FAILURE;

    if (json)
        print_json(&result);
    else
        print_report(&plan, &result);
    if (result.early == 0 && result.lost == 0 && result.too_often == 0)
        return EXIT_SUCCESS;
    complain("timers failed their checks: %s early, %s lost, %s called too often",
             format_count(result.early).text, format_count(result.lost).text,
             format_count(result.too_often).text);
    return EXIT_FAILURE;
}
