/* The subjects of the patterns: each keeps timers that many threads start, reset and cancel. */
#ifndef TICKWHEEL_BENCH_PATTERNS_KEEPER_H
#define TICKWHEEL_BENCH_PATTERNS_KEEPER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHORT_DELAY_MS = 2 };

struct keeper_options {
    unsigned delay_seconds; /* of every start and reset */
    size_t in_flight;       /* over all threads, beside the short timers */
    bool with_release;      /* a release call after each timer, from a keeper that has them */
};

struct started {
    uint64_t timers;
    uint64_t short_timers;
};

/*
 * As with a bench_subject, a process has one. Its calls exit with a message if they fail.
 * A handle is `handle_size` zeroed bytes that never move, and names one timer after another.
 */
struct keeper {
    size_t handle_size;
    void (*open)(const struct keeper_options *options);
    void (*init)(void *handle); /* NULL if all zero will do */
    void (*start)(void *handle);
    void (*reset)(void *handle);
    void (*cancel)(void *handle);
    void (*start_short)(void); /* a timer with no handle, which is left to fire */

    /* Checks the keeper's books. Returns how many timers fired, beside the short ones. */
    uint64_t (*close)(struct started started);
};

extern const struct keeper manager_keeper;
extern const struct keeper limited_manager_keeper; /* with `max_pending` set */
extern const struct keeper polled_manager_keeper;
extern const struct keeper floor_keeper;
extern const struct keeper libevent_keeper;

#endif
