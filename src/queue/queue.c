/* Making, emptying and inspecting a queue. */
#include "state.h"

#include <errno.h>
#include <stdlib.h>

#include "../os/clock.h"

int tw_queue_new(tw_queue **queue, const tw_queue_options *options)
{
    static const tw_queue_options defaults = {0};
    tw__tick tick;

    if (options == NULL)
        options = &defaults;
    if (queue == NULL || !all_zero(options->reserved, sizeof options->reserved) ||
        !tick_from_option(&tick, options->tick))
        return -EINVAL;

    const int error = tw__clock_check(options->clock);

    if (error != 0)
        return error;

    const bool is_manual = options->clock == TW_CLOCK_MANUAL;
    const tw_ns now = is_manual ? 0 : tw__clock_read(options->clock);
    tw_wheel *const wheel = tw_wheel_new(tick_containing(&tick, now));
    tw_queue *const made = wheel != NULL ? calloc(1, sizeof *made) : NULL;

    if (made == NULL) {
        tw_wheel_free(wheel);
        return -ENOMEM;
    }
    made->clock = options->clock;
    made->now = now;
    tw__base_init(&made->base, wheel, tick);
    tw__base_note_wall_time(&made->base, now, tw__queue_steady_time(made));
    tw__alarm_init(&made->alarm, options->clock);
    made->alarm_tick = TW_NEVER;
    made->pass.budget = options->budget == 0 && is_manual ? MANUAL_BUDGET : options->budget;
    made->pass.due = TW_NEVER;
    made->data = options->data;
    *queue = made;
    return 0;
}

static void dismiss_host(tw_queue *queue)
{
    const tw__host host = queue->alarm.host;

    tw__queue_set_host(queue, NULL);
    if (host.on_free != NULL)
        host.on_free(host.context);
}

void tw_queue_free(tw_queue *queue)
{
    if (queue == NULL)
        return;

    dismiss_host(queue);
    tw_wheel_clear(queue->base.wheel, NULL, NULL);

    /* Each call that is still using the queue comes back here as it ends. A callback that calls
     * exit() gets here too, through the program's exit handlers. */
    if (is_calling_out(queue) || queue->advancing) {
        queue->free_owed = true;
        queue->pass.on_slow = NULL;
        break_pass(queue);
        return;
    }
    tw_wheel_free(queue->base.wheel);
    tw__alarm_destroy(&queue->alarm);
    free(queue);
}

/* A free or a rewind has to wait while the wheel is being walked. A clock read makes the rewind. */
static void end_walk(tw_queue *queue)
{
    queue->walks--;
    if (queue->free_owed)
        tw_queue_free(queue);
    else if (queue->base.rewind_owed)
        tw_queue_now(queue);
}

typedef struct {
    tw_queue *queue;
    tw_timer_fn each;
} clear_request;

static void hand_back(tw_entry *entry, void *context)
{
    const clear_request *const request = context;
    tw_timer *const timer = timer_of(entry);

    request->queue->cancelled++;
    tw__queue_count_idle(request->queue, timer);
    if (request->each != NULL)
        request->each(request->queue, timer);
}

void tw_queue_clear(tw_queue *queue, tw_timer_fn each)
{
    clear_request request = {.queue = queue, .each = each};

    queue->walks++;
    tw_wheel_clear(queue->base.wheel, hand_back, &request);
    end_walk(queue);
}

typedef struct {
    void (*each)(const tw_timer *timer, void *context);
    void *context;
} each_request;

static void show_timer(tw_entry *entry, void *context)
{
    const each_request *const request = context;

    request->each(timer_of(entry), request->context);
}

size_t tw_queue_each(tw_queue *queue, void (*each)(const tw_timer *timer, void *context),
                     void *context)
{
    each_request request = {.each = each, .context = context};

    queue->walks++;

    const size_t count = tw_wheel_each(queue->base.wheel, show_timer, &request);

    end_walk(queue);
    return count;
}

typedef struct {
    bool (*match)(const tw_timer *timer, void *context);
    void *context;
} find_request;

static bool match_timer(tw_entry *entry, void *context)
{
    const find_request *const request = context;

    return request->match(timer_of(entry), request->context);
}

tw_timer *tw_queue_find(tw_queue *queue, bool (*match)(const tw_timer *timer, void *context),
                        void *context)
{
    find_request request = {.match = match, .context = context};

    queue->walks++;

    tw_entry *const found = tw_wheel_find(queue->base.wheel, match_timer, &request);

    end_walk(queue);
    return found != NULL ? timer_of(found) : NULL;
}

void *tw_queue_data(const tw_queue *queue)
{
    return queue->data;
}

size_t tw_queue_count(const tw_queue *queue)
{
    return tw_wheel_count(queue->base.wheel);
}

void tw_queue_stats(const tw_queue *queue, tw_stats *stats)
{
    tw__read_call_stats(&queue->calls, stats);
    stats->started = queue->started;
    stats->moved = queue->moved;
    stats->cancelled = queue->cancelled;
    stats->pending = tw_queue_count(queue);
}
