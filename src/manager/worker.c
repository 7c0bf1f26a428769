#include "worker.h"

/* The index of the worker that this thread was made for. A user's loop is always worker 0. */
static _Thread_local unsigned own_worker_index;

void tw__worker_init(tw__worker *worker, tw_manager *manager, tw__common *common, unsigned index,
                     const tw_manager_options *options)
{
    worker->common = common;
    worker->index = index;
    worker->turn.common = common;
    worker->turn.event = (tw_event){.worker = index, .manager = manager};
    tw__wakeup_init(&worker->wakeup, options);
}

void tw__worker_destroy(tw__worker *worker)
{
    for (unsigned i = 0; i < worker->shard_count; i++)
        tw__shard_free(worker->shards[i]);
    tw__alarm_destroy(&worker->wakeup.alarm);
}

void tw__worker_bind(tw__worker *worker)
{
    const uint64_t thread = tw__thread_number();

    if (worker->thread == thread)
        return;
    worker->thread = thread;
    if (worker->index != 0)
        own_worker_index = worker->index;
}

tw__worker *tw__worker_of_caller(tw__worker *workers, unsigned count)
{
    tw__worker *const likely = &workers[own_worker_index < count ? own_worker_index : 0];

    return likely->thread == tw__thread_number() ? likely : NULL;
}

void tw__worker_add_shard(tw__worker *worker, tw__shard *shard)
{
    worker->shards[worker->shard_count] = shard;
    worker->shard_count++;
}

tw__next_wake tw__worker_next_wake(const tw__worker *worker, tw_ns now)
{
    tw__next_wake all = {TW_NEVER, TW_NEVER};

    for (unsigned i = 0; i < worker->shard_count; i++) {
        const tw__next_wake one = tw__shard_next_wake(worker->shards[i], now);

        all.earliest_tick = smaller_of(all.earliest_tick, one.earliest_tick);
        all.wake_tick = smaller_of(all.wake_tick, one.wake_tick);
    }
    return all;
}

bool tw__worker_owes_calls(const tw__worker *worker)
{
    /* Once a shard is swept no cancel can add to its releases, so those are counted afterwards. */
    for (unsigned i = 0; i < worker->shard_count; i++) {
        const tw__shard *const shard = worker->shards[i];

        if (!tw__shard_is_swept(shard) || tw__shard_releases_owed(shard) > 0)
            return true;
    }
    return false;
}

void tw__worker_note_phase(tw__worker *worker)
{
    for (unsigned i = 0; i < worker->shard_count; i++)
        tw__shard_note_phase(worker->shards[i]);
    tw__wakeup_ring(&worker->wakeup);
}

void tw__worker_stats(const tw__worker *worker, tw_stats *stats)
{
    tw__read_call_stats(&worker->turn.stats, stats);
    for (unsigned i = 0; i < worker->shard_count; i++)
        tw__shard_add_stats(worker->shards[i], stats);
}

/* The shards that may have a timer due, as a heap with the lowest rank on top. */
typedef struct {
    struct heap_node {
        tw__rank rank;
        tw__shard *shard;
    } nodes[MOST_STRIPES];
    unsigned count;
} shard_heap;

/* The child that comes first, or 0 if the node has none. */
static unsigned first_child(const shard_heap *heap, unsigned parent)
{
    const unsigned left = 2 * parent + 1;
    const unsigned right = left + 1;

    if (right < heap->count && rank_is_before(heap->nodes[right].rank, heap->nodes[left].rank))
        return right;
    return left < heap->count ? left : 0;
}

static void sift_down(shard_heap *heap, unsigned position)
{
    const struct heap_node node = heap->nodes[position];
    unsigned child = first_child(heap, position);

    while (child != 0 && rank_is_before(heap->nodes[child].rank, node.rank)) {
        heap->nodes[position] = heap->nodes[child];
        position = child;
        child = first_child(heap, position);
    }
    heap->nodes[position] = node;
}

static void fill_heap(shard_heap *heap, const tw__worker *worker, tw_ns now, uint64_t now_tick)
{
    heap->count = 0;
    for (unsigned i = 0; i < worker->shard_count; i++) {
        const tw__rank rank = {tw__shard_next_wake(worker->shards[i], now).earliest_tick, 0};

        if (rank.tick <= now_tick)
            heap->nodes[heap->count++] = (struct heap_node){rank, worker->shards[i]};
    }
    for (unsigned position = heap->count / 2; position-- > 0;)
        sift_down(heap, position);
}

/*
 * Calls the timers up to `last`, in the order of their ranks. A shard is locked only when it is on
 * top, so a thread that is preempted in it delays only what must come after its timers.
 * Returns false if some are left.
 */
static bool call_in_order(const tw__worker *worker, tw__turn *turn, tw__rank last)
{
    shard_heap heap;
    struct heap_node *const top = &heap.nodes[0];

    fill_heap(&heap, worker, turn->now, last.tick);
    while (heap.count > 0 && !rank_is_before(last, top->rank)) {
        const unsigned second = first_child(&heap, 0);
        const bool yields = second != 0 && rank_is_before(heap.nodes[second].rank, last);

        if (!turn_has_time(turn))
            return false;
        top->rank = tw__shard_call_due(top->shard, turn, yields ? heap.nodes[second].rank : last);
        sift_down(&heap, 0);
    }
    return true;
}

/* Does the wheels' moves that are due. No timer needs them yet, so they wait for no lock. */
static bool move_timers(const tw__worker *worker, tw__turn *turn, uint64_t now_tick)
{
    for (unsigned i = 0; i < worker->shard_count; i++) {
        bool has_more = tw__shard_next_wake(worker->shards[i], turn->now).wake_tick <= now_tick;

        while (has_more) {
            if (!turn_has_time(turn))
                return false;
            has_more = tw__shard_move_timers(worker->shards[i], turn);
        }
    }
    return true;
}

/*
 * The pass fixes its last rank first, and looks at the shards afterwards. So if it calls a timer,
 * it has also seen every start that ended before that timer's began. Returns false if it left work.
 */
static bool make_pass(tw__worker *worker, tw__turn *turn)
{
    tw__shared_clock *const clock = &worker->common->clock;
    const tw_ns began = turn->steady_now;
    const tw__rank last = {tick_containing(&clock->tick, turn->now),
                           tw__sequence_at(clock, turn->now)};

    tw__shared_clock_reach(clock, turn->now);

    const bool finished = call_in_order(worker, turn, last) && move_timers(worker, turn, last.tick);

    tw__count_pass(&turn->stats, tw_ns_sub(turn->steady_now, began), finished);
    return finished;
}

/* Returns false if it left work. Memory can wait while timers are late. */
static bool do_maintenance(tw__worker *worker, tw__turn *turn)
{
    const unsigned count = worker->shard_count;
    const unsigned first = worker->first_to_tend++;
    bool finished = true;

    for (unsigned i = 0; i < count; i++) {
        tw__shard *const shard = worker->shards[(first + i) % count];

        finished &= tw__shard_run_releases(shard, turn);
        finished &= tw__shard_sweep(shard, turn);
        if (!worker->timers_are_behind)
            finished &= tw__shard_trim(shard, turn);
    }
    return finished;
}

/* When the first of the timers' work came due or comes due, on the manager's clock. */
static tw_ns time_of_first_work(const tw__worker *worker, tw_ns now)
{
    const tw__next_wake next = tw__worker_next_wake(worker, now);

    return tick_begins(&worker->common->clock.tick, smaller_of(next.earliest_tick, next.wake_tick));
}

bool tw__worker_work(tw__worker *worker, bool is_for_advance)
{
    tw__turn *const turn = &worker->turn;

    /* Until the manager is drained, a batch may still bring timers to a shard that was swept. */
    const bool is_drained = tw__life_is_drained(&worker->common->life);
    const bool may_call = turn->common->clock.kind != TW_CLOCK_MANUAL || is_for_advance;

    tw__turn_read_clock(turn);
    turn->must_yield = false;
    turn->is_for_advance = is_for_advance;
    turn->waits = is_for_advance || is_drained;
    turn->callbacks = 0;
    turn->releases = 0;

    const tw_ns began = turn->steady_now;
    const tw_ns due = may_call ? time_of_first_work(worker, turn->now) : TW_NEVER;
    const tw_ns overdue = worker->maintenance_is_behind ? TW_NEVER : tw_ns_sub(turn->now, due);
    const tw_ns length = tw__pass_begin(&worker->pacer, began, overdue);

    if (may_call)
        tw__count_wakeup(&turn->stats);
    turn->deadline = tw_ns_add(began, length);
    worker->timers_are_behind =
        due <= turn->now && due != TW_NEVER && (worker->skips_pass || !make_pass(worker, turn));

    /* Maintenance gets as long as the pass, less what a slow callback has taken beyond that. If
     * nothing is left, then I/O comes first, and maintenance has the next turn to itself. */
    turn->deadline = tw_ns_add(smaller_of(turn->deadline, turn->steady_now), length);

    const bool had_time = turn_has_time(turn);

    worker->maintenance_is_behind = !do_maintenance(worker, turn);
    worker->skips_pass = worker->maintenance_is_behind && !had_time;
    tw__pass_end(&worker->pacer, began, turn->steady_now, turn->callbacks + turn->releases);
    return is_drained && !tw__worker_owes_calls(worker);
}

/* How long the worker may sleep for the sake of maintenance, or TW_NEVER. */
static tw_ns wait_for_maintenance(const tw__worker *worker, tw_ns steady_now)
{
    tw_ns time = tw__worker_owes_calls(worker) ? steady_now : TW_NEVER;

    for (unsigned i = 0; i < worker->shard_count; i++)
        time = smaller_of(time, tw__shard_trim_time(worker->shards[i]));

    /* What is due already has just come, or has found its shard locked. */
    return larger_of(tw_ns_sub(time, steady_now), MAINTENANCE_DELAY);
}

/* The time of the next turn, on the alarm's clock. */
static tw_ns time_of_next_turn(const tw__worker *worker, const tw__turn *turn)
{
    if (worker->timers_are_behind || worker->maintenance_is_behind || turn->must_yield)
        return 0;

    const tw_ns wait = wait_for_maintenance(worker, turn->steady_now);

    if (turn->common->clock.kind == TW_CLOCK_MANUAL)
        return tw_ns_add(turn->steady_now, wait);

    /* Moves that found their shard locked wait for the next tick. */
    const tw__tick *const tick = &turn->common->clock.tick;
    const tw__next_wake next = tw__worker_next_wake(worker, turn->now);
    const uint64_t moves = larger_of(next.wake_tick, tick_containing(tick, turn->now) + 1);
    const tw_ns timers = tick_begins(tick, smaller_of(next.earliest_tick, moves));

    return timers <= turn->now ? 0 : smaller_of(timers, tw_ns_add(turn->now, wait));
}

void tw__worker_sleep(tw__worker *worker, bool is_finished)
{
    const tw__turn *const turn = &worker->turn;

    tw__wakeup_end_turn(&worker->wakeup, is_finished ? TW_NEVER : time_of_next_turn(worker, turn));

    /* Setting the alarm has erased its news of any step that came during the turn. */
    if (turn->common->clock.kind == TW_CLOCK_WALL && tw__now(&turn->common->clock) < turn->now)
        tw__wakeup_end_turn(&worker->wakeup, 0);
}
