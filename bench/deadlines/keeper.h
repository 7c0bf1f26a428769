/* The subjects of the deadlines workloads: one thread keeps timers that others start and cancel. */
#ifndef TICKWHEEL_BENCH_DEADLINES_KEEPER_H
#define TICKWHEEL_BENCH_DEADLINES_KEEPER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DEADLINE_SECONDS = 5 };

/*
 * As with a bench_subject, a process has one. Its calls exit with a message if they fail.
 * A handle is `handle_size` zeroed bytes that never move, and names one timer after another.
 */
struct deadline_keeper {
    size_t handle_size;

    /* `with_release` asks for a release call after each timer, from a keeper that has them. */
    void (*open)(unsigned workers, bool with_release);

    void (*init)(void *handle); /* NULL if all zero will do */
    void (*start)(void *handle);
    void (*cancel)(void *handle);

    /* Waits for any timer that is left, and checks the keeper's books. Returns how many fired. */
    uint64_t (*close)(uint64_t started);
};

extern const struct deadline_keeper manager_keeper;
extern const struct deadline_keeper libevent_keeper;

#endif
