#include "driver_attached.h"

#include <errno.h>
#include <stdlib.h>

#include "../os/thread.h"
#include "alarms.h"
#include "turn.h"

typedef struct {
    tw_manager *manager;
    tw__alarms alarms; /* the other handles are in its group too */
    tw__handle after_io;
    tw__handle wakefulness;
    tw__after_turn next;
    bool closing;
} attached_driver;

static attached_driver *driver_of(tw__handle_group *handles)
{
    return TW__CONTAINER_OF(handles, attached_driver, alarms.handles);
}

/* A loop may be made on one thread and run on another, so this is noted again for each turn. */
static void note_loop_thread(tw__worker *worker)
{
    const uint64_t thread = tw__thread_number();

    if (worker->thread != thread) {
        worker->thread = thread;
        tw__lanes_note_worker();
    }
}

static void finish_on_loop(tw__handle_group *handles)
{
    attached_driver *const driver = driver_of(handles);
    tw_manager *const manager = driver->manager;
    tw__worker *const worker = &manager->workers[0];

    if (is_inherited(manager))
        return;

    note_loop_thread(worker);
    while (driver->next != NEXT_FINISH)
        driver->next = tw__take_turn(worker, &manager->manual);
    tw__core_run_hook(manager, worker, manager->options.on_worker_stop);
    tw__life_announce(&manager->life, MILESTONE_ENDED);
    tw__core_release(manager);
}

void tw__attached_close(tw_manager *manager)
{
    attached_driver *const driver = manager->driver;

    if (driver->closing)
        return;
    driver->closing = true;
    if (is_inherited(manager))
        tw__alarms_abandon(&driver->alarms);
    else
        tw__alarms_close(&driver->alarms, &manager->workers[0].agenda, finish_on_loop);
}

static void take_turn_if_due(tw__handle *after_io)
{
    attached_driver *const driver = TW__CONTAINER_OF(after_io, attached_driver, after_io);
    tw_manager *const manager = driver->manager;
    tw__worker *const worker = &manager->workers[0];

    /* A turn in a forked child would call the parent's timers again, and silence its alarms. */
    if (is_inherited(manager)) {
        tw__attached_close(manager);
        return;
    }

    note_loop_thread(worker);
    if (driver->next == NEXT_SLEEP && !tw__agenda_rang(&worker->agenda))
        return;

    driver->next = tw__take_turn(worker, &manager->manual);
    tw__handle_keep_loop_awake(&driver->wakefulness, driver->next == NEXT_TURN);
    if (driver->next == NEXT_FINISH)
        tw__attached_close(manager);
}

static void release_after_failure(tw__handle_group *handles)
{
    tw__core_release(driver_of(handles)->manager);
}

int tw__attached_start(tw_manager *manager, uv_loop_t *loop, tw_manager **result)
{
    tw__worker *const worker = &manager->workers[0];
    attached_driver *const driver = calloc(1, sizeof *driver);

    if (driver == NULL)
        return -ENOMEM;
    driver->manager = manager;
    manager->driver = driver;
    manager->attached = true;

    tw__handle_group *const handles = &driver->alarms.handles;
    const int error = tw__alarms_open(&driver->alarms, loop, &worker->agenda, manager->setup.clock);

    /* The loop has a reference for as long as it has a handle. */
    if (handles->first != NULL)
        tw__core_retain(manager);
    if (error != 0) {
        tw__handle_group_close(handles, release_after_failure);
        return error;
    }

    tw__handle_add_check(handles, &driver->after_io, take_turn_if_due);
    tw__handle_add_idle(handles, &driver->wakefulness);
    worker->loop = loop;
    note_loop_thread(worker);
    *result = manager;
    tw__core_run_hook(manager, worker, manager->options.on_worker_start);
    return 0;
}
