/* Three things that can happen to the libuv server. */
#include "server.h"
#include "workloads.h"

#include <math.h>

enum {
    HEARTBEAT_MS = 1000,
    DEADLINE_MS = 100,
    BUSY_IN_FLIGHT = 500,
    LEASE_SPAN_MS = 1000,
    TIME_TO_START_LEASES_MS = 1500,
    LONG_LEASE_MS = 300000
};

static uint64_t shortened(const struct job *job, uint64_t usual)
{
    return (usual + job->shorten - 1) / job->shorten;
}

static struct scenario usual_scenario(const struct job *job, size_t in_flight)
{
    const size_t connections = (size_t)shortened(job, SERVER_CONNECTIONS);

    return (struct scenario){
        .timers = job->subject,
        .load = {.connections = connections > in_flight ? connections : in_flight,
                 .in_flight = in_flight},
        .heartbeat_ms = shortened(job, HEARTBEAT_MS),
        .deadline_ms = shortened(job, DEADLINE_MS),
    };
}

static void measure_saturated(const struct job *job, double *figures)
{
    struct scenario scenario = usual_scenario(job, job->setting.timers);

    scenario.work = TW_US(10);
    scenario.duration = shortened(job, TW_SEC(3));

    const struct outcome outcome = run_server(&scenario);
    const bool audited = scenario.timers == &audited_adapter_timers;

    *figures++ = outcome.lateness_us[P99] / 1e3;
    *figures++ = 100 * outcome.heartbeat_share;
    *figures++ = outcome.requests_per_second;
    *figures++ = audited ? outcome.audit.p99_ratio : (double)NAN;
    *figures++ = audited ? outcome.audit.max_ratio : (double)NAN;
    *figures++ = audited ? outcome.audit.understated : (double)NAN;
    *figures = audited ? outcome.audit.clock_reads : (double)NAN;
}

static void measure_leases_expire(const struct job *job, double *figures)
{
    struct scenario scenario = usual_scenario(job, 1);

    scenario.load.pause = TW_MS(1);
    scenario.leases = job->setting.timers;
    scenario.leases_begin_ms = shortened(job, TIME_TO_START_LEASES_MS);
    scenario.leases_span_ms = shortened(job, LEASE_SPAN_MS);

    const struct outcome outcome = run_server(&scenario);

    figures[0] = (double)outcome.worst_round_trip / 1e6;
}

/* A request does no work here, so that the figure is the cost of its I/O and its timers. */
static void measure_leases_pending(const struct job *job, double *figures)
{
    struct scenario scenario = usual_scenario(job, (size_t)shortened(job, BUSY_IN_FLIGHT));

    scenario.leases = job->setting.timers;
    scenario.leases_begin_ms = LONG_LEASE_MS;
    scenario.leases_span_ms = LONG_LEASE_MS;
    scenario.duration = shortened(job, TW_SEC(2));

    const struct outcome outcome = run_server(&scenario);

    figures[0] = outcome.cpu_ns_per_request / 1e3;
    figures[1] = outcome.user_ns_per_request / 1e3;
    figures[2] = outcome.requests_per_second;
}

static const struct entrant entrants[] = {
    {"adapter", &adapter_timers},
    {"uv-timer", &uv_timers},
    {0},
};

static const struct entrant audited_entrants[] = {
    {"adapter", &audited_adapter_timers},
    {"uv-timer", &uv_timers},
    {0},
};

const struct workload saturated_workload = {
    .name = "saturated",
    .summary = "a libuv server with more requests than it can serve; lateness",
    .baseline = "uv-timer",
    .metrics = (const char *const[]){"p99_ms", "heartbeats_pct", "requests_per_s", "stats_p99_x",
                                     "stats_max_x", "stats_under", "clock_reads", NULL},
    .measure = measure_saturated,
    .entrants = audited_entrants,
    .sizing = BY_IN_FLIGHT,
};

const struct workload leases_expire_workload = {
    .name = "leases-expire",
    .summary = "that server is quiet, and 1,000,000 timers expire within 1 s",
    .baseline = "uv-timer",
    .metrics = (const char *const[]){"worst_trip_ms", NULL},
    .measure = measure_leases_expire,
    .entrants = entrants,
    .sizing = BY_LOAD_SIZE,
};

const struct workload leases_pending_workload = {
    .name = "leases-pending",
    .summary = "that server is busy, and 1,000,000 timers wait; CPU per request",
    .baseline = "uv-timer",
    .metrics = (const char *const[]){"cpu_us", "user_cpu_us", "requests_per_s", NULL},
    .measure = measure_leases_pending,
    .entrants = entrants,
    .sizing = BY_LOAD_SIZE,
};
