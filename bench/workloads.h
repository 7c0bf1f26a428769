#ifndef TICKWHEEL_BENCH_WORKLOADS_H
#define TICKWHEEL_BENCH_WORKLOADS_H

#include "job.h"

/* One thread on the virtual clock. The subject is a bench_subject. */
extern const struct workload churn_workload;
extern const struct workload hold_workload;
extern const struct workload keepalive_workload;
extern const struct workload storm_workload;

/* Our queue alone, on that clock. */
extern const struct workload clear_workload;

/* Across threads on the real clock. The subject is a service. */
extern const struct workload load_workload;
extern const struct workload cancel_workload;
extern const struct workload fine_tick_workload;
extern const struct workload idle_workload;
extern const struct workload flood_workload;

/* Threads that start timers and cancel them. The subject is a deadline_keeper. */
extern const struct workload deadlines_workload;
extern const struct workload deadlines_release_workload;
extern const struct workload deadlines_handoff_workload;
extern const struct workload deadlines_many_workload;

/* A libuv server on loopback. The subject is its server_timers. */
enum { SERVER_CONNECTIONS = 15000 };
extern const struct workload saturated_workload;
extern const struct workload leases_expire_workload;
extern const struct workload leases_pending_workload;

/* All of them, and then NULL. */
extern const struct workload *const all_workloads[];

#endif
