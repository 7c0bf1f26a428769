#include "turn.h"

#include "chores.h"
#include "filing.h"
#include "reclaim.h"

static void run_pass(tw__worker *worker)
{
    const tw_stats *const stats = &worker->queue->stats;

    count_one(&worker->tally.wakeups);
    tw_queue_run(worker->queue);
    count_set(&worker->tally.slowest_pass, stats->slowest_pass);
    count_set(&worker->tally.unfinished_passes, stats->unfinished_passes);
}

/* I/O comes straight after a slow callback. A pass that is put off for it goes first next time. */
static void run_callbacks(tw__worker *worker, bool with_pass)
{
    if (worker->pass_put_off) {
        worker->pass_put_off = false;
    } else if (is_closing(worker->setup->life) && tw__sweep(worker) == SWEEP_WAS_SLOW) {
        worker->pass_put_off = true;
        return;
    }
    if (with_pass)
        run_pass(worker);
}

static void clear_up(tw__worker *worker, const tw__work_due *work, bool stepping)
{
    if (is_closing(worker->setup->life))
        tw__collect_all(worker);
    else if (work->due[WORK_RELEASES] || worker->releases.behind)
        tw__collect_without_sleeping(worker);

    /* The manual clock may move on after this step, without another look at the releases. */
    tw__run_releases(worker, stepping);
    if (work->due[WORK_TIDYING])
        tw__tidy(worker);
    tw__return_spent(worker);
}

/*
 * A worker may finish only if the manager was drained before the turn collected from the shards.
 * Until then a batch could stage a timer, and a cancel could leave its release in a shard.
 */
static tw__after_turn plan_next(tw__worker *worker, bool drained_before)
{
    tw_queue *const queue = worker->queue;

    if (worker->step_requested || has_chores(worker))
        return NEXT_TURN;
    if (drained_before)
        return NEXT_FINISH;

    const tw_ns next_pass = tw_queue_next_wake(queue);

    return tw__agenda_sleep(&worker->agenda, next_pass, queue->now) ? NEXT_SLEEP : NEXT_TURN;
}

tw__after_turn tw__take_turn(tw__worker *worker, tw__manual_clock *manual)
{
    const bool on_real_clock = worker->setup->clock != TW_CLOCK_MANUAL;

    lock_urgently(&worker->lock);

    /* A timer that comes due after this read may stay staged, and the pass must not overtake it. */
    worker->queue->horizon = tw_queue_now(worker->queue);

    const tw__work_due work = tw__agenda_wake(&worker->agenda, worker->queue->horizon);
    const bool drained = is_drained(worker->setup->life);
    const bool stepping = worker->step_requested;

    worker->step_requested = false;
    worker->in_turn = true;
    if (work.due[WORK_FILING])
        tw__file_staged(worker);
    run_callbacks(worker, on_real_clock || stepping);
    clear_up(worker, &work, stepping);
    worker->in_turn = false;
    if (!on_real_clock)
        manual->turns_ended++;

    /* A worker that ends a step may be asked for the next one without being rung. */
    const tw__after_turn next = stepping ? NEXT_TURN : plan_next(worker, drained);

    unlock(&worker->lock);
    if (stepping)
        tw__manual_step_done(manual, worker);
    return next;
}
