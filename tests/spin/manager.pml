/*
 * The manager's protocol with two workers, two callers and a shutdown, in every order. Names follow
 * src/manager. Spin checks the assertions, and that no thread waits for ever, which is how a lost
 * wake-up would show. Run it with `spin -run manager.pml`.
 *
 * One caller starts a timer on worker 0. The other, in another lane, submits a batch with a timer
 * for each worker. So each timer has a shard to itself, and its number serves for both.
 *
 * Time is left out: a timer is due at once unless it is distant. Memory is sequentially consistent.
 * Steps that touch only what a held lock guards are joined, since no thread could tell them apart.
 *
 * Each of these takes one safeguard out, and must make the check fail:
 *   -DNO_SHARD_LOCK   -DNO_WORKER_LOCK
 *   -DNO_CLAIM        a slot's state is read and then written, with no compare-and-swap
 *   -DNO_CUT          a filing takes whatever it finds
 *   -DNO_BATCH_HOLD   nothing keeps the manager open for a batch that is on its way in
 *   -DNO_WAKE_UP      a cancel does not ask for its release
 */

#define SINGLE 0
#define BATCH_ON_0 1
#define BATCH_ON_1 2
#define TIMERS 3
#define NONE TIMERS

#define WORKERS 2
#define worker_of(timer) ((timer) / 2)
#define first_of(worker) (2 * (worker))
#define is_of(timer, worker) ((timer) < TIMERS && worker_of(timer) == (worker))

/* Sets of timers are bit masks. */
#define ALL 7
#define only(timer) (1 << (timer))
#define has(set, timer) (((set) & only(timer)) != 0)
#define all_of(worker) (3 << first_of(worker))
#define add(set, timer) set = set | only(timer)
#define remove(set, timer) set = set & ~only(timer)

#define PHASE_RUNNING 0
#define PHASE_JOIN 1
#define PHASE_STOP 2
#define PHASE_ABORT 3

#define WORK_FILING 1
#define WORK_PASS 2
#define WORK_RELEASES 4
#define WORK_TURN 8

mtype = { ENDED, STAGED, FILED, RUNNING };
mtype = { DONE, DONE_BUT_UNFILE, FOUND_RUNNING, FOUND_NOTHING };

/* Atomics, and the agendas, whose mutex is never held across another step. */
byte phase = PHASE_RUNNING;
byte holds = 1;
byte stamps_given;
byte agenda[WORKERS];
mtype state[TIMERS] = ENDED;

/* Guarded by the shards' locks. */
bool shard_lock[TIMERS];
byte stamp[TIMERS];
byte to_unfile, shard_releases;

/* Guarded by the workers' locks. */
bool worker_lock[WORKERS];
byte queued, begun, to_release;
byte first_in_line = NONE; /* of worker 0's two timers */
byte running[WORKERS] = NONE;
bool holding[WORKERS], sweeping[WORKERS], in_turn[WORKERS];

/* What kind each timer is, and what the callers do after their starts. */
byte periodic, background, distant;
bool owner_cancels, other_cancels;

/* Without it all stamps are equal, which makes the search several times smaller. */
bool checks_order;

/* What the user sees. */
byte accepted, called, in_callback, had_last_call, silenced, cancel_granted, released;
byte started_after_the_other; /* of worker 0's two timers */
byte workers_ended;

#define is_closing (phase != PHASE_RUNNING)
#define is_drained (holds == 0)
#define shutdown_ends(timer) (phase == PHASE_ABORT || (is_closing && is_drained) || \
                              (phase == PHASE_STOP && !has(begun & periodic, timer)))
#define queued_on(worker) (queued & all_of(worker))
#define due_on(worker) (queued_on(worker) & ~distant)
#define needs_hold(worker) ((queued_on(worker) & ~background) != 0 || \
                            (running[worker] != NONE && !has(background, running[worker])))
#define has_chores(worker) ((to_release & all_of(worker)) != 0 || \
                            (queued_on(worker) != 0 && (sweeping[worker] || is_drained)))
#define ask(worker, work) agenda[worker] = agenda[worker] | (work)

#ifdef NO_SHARD_LOCK
#define lock_shard(timer) skip
#else
#define lock_shard(timer) !shard_lock[timer] -> shard_lock[timer] = true
#endif
#define unlock_shard(timer) shard_lock[timer] = false

#ifdef NO_WORKER_LOCK
#define lock_worker(worker) skip
#else
#define lock_worker(worker) !worker_lock[worker] -> worker_lock[worker] = true
#endif
#define unlock_worker(worker) worker_lock[worker] = false

#define when(condition, statements) if :: (condition) -> statements :: else fi

inline drop_hold()
{
    d_step {
        assert(holds > 0);
        holds--;
        when(is_drained, ask(0, WORK_TURN); ask(1, WORK_TURN))
    }
}

inline update_hold(w)
{
    d_step {
        if
        :: needs_hold(w) && !holding[w] -> assert(!is_drained); holds++; holding[w] = true
        :: !needs_hold(w) && holding[w] -> holding[w] = false; drop_hold()
        :: else
        fi
    }
}

inline replan(w)
{
    d_step {
        if
        :: in_turn[w]
        :: else ->
           when(is_closing, ask(w, WORK_TURN));
           when(due_on(w) != 0, ask(w, WORK_PASS))
        fi
    }
}

/* slot_claim(), which leaves its answer in `won`. */
inline claim(timer, next_state)
{
#ifdef NO_CLAIM
    won = state[timer] == FILED;
    when(won, state[timer] = next_state)
#else
    d_step { won = state[timer] == FILED; when(won, state[timer] = next_state) }
#endif
}

inline read_stamp(timer)
{
#ifdef NO_CUT
    cut = 255
#else
    cut = (stamp[timer] > cut -> stamp[timer] : cut)
#endif
}

inline take_staged(timer)
{
    d_step {
        lock_shard(timer);
        if
        :: state[timer] != STAGED
        :: state[timer] == STAGED && stamp[timer] <= cut -> state[timer] = FILED; add(taken, timer)
        :: else -> when(!has(distant, timer), ask(worker_of(timer), WORK_FILING))
        fi;
        unlock_shard(timer)
    }
}

inline file_staged(w)
{
    if
    :: d_step { w == 0; read_stamp(SINGLE) };
       read_stamp(BATCH_ON_0);
       take_staged(SINGLE);
       take_staged(BATCH_ON_0)
    :: d_step { w == 1; read_stamp(BATCH_ON_1) };
       take_staged(BATCH_ON_1)
    fi;
    d_step {
        if
        :: !checks_order || w != 0 || taken == 0 || first_in_line != NONE
        :: else ->
           first_in_line = (has(taken, SINGLE) && (!has(taken, BATCH_ON_0) ||
                            stamp[SINGLE] < stamp[BATCH_ON_0]) -> SINGLE : BATCH_ON_0)
        fi;
        queued = queued | taken;
        when(taken != 0, update_hold(w); sweeping[w] = sweeping[w] || phase >= PHASE_STOP);
        taken = 0;
        cut = 0
    }
}

inline collect_lane(timer)
{
    d_step {
        lock_shard(timer);
        when(has(to_unfile, timer), remove(queued, timer));
        when(has(to_unfile | shard_releases, timer), add(to_release, timer));
        remove(to_unfile, timer);
        remove(shard_releases, timer);
        unlock_shard(timer);
        update_hold(worker_of(timer))
    }
}

inline collect_all(w)
{
    atomic { when(w == 0, collect_lane(SINGLE)) };
    collect_lane(BATCH_ON_0 + w)
}

inline user_release(set)
{
    assert(((released | in_callback) & (set)) == 0);
    released = released | (set)
}

/* A periodic timer says TW_TASK_DONE in its second call, which keeps runs finite. */
inline user_callback(timer)
{
    d_step {
        assert(!has(silenced | had_last_call | released, timer));
        assert(!has(started_after_the_other, timer) || has(called, 1 - timer));
        when(aborted || has(called, timer) || !has(periodic, timer), add(had_last_call, timer));
        add(called, timer);
        add(in_callback, timer)
    };
    remove(in_callback, timer)
}

/* The timer has been claimed for this call. */
inline call_task(timer)
{
    d_step {
        aborted = shutdown_ends(timer);
        when(aborted || !has(periodic, timer), remove(queued, timer));
        when(!aborted, add(begun, timer));
        running[self] = timer;
        unlock_worker(self)
    };
    user_callback(timer);
    d_step {
        lock_worker(self);
        aborted = false;
        running[self] = NONE;
        when(has(had_last_call, timer), remove(queued, timer));
        state[timer] = (has(queued, timer) -> FILED : ENDED)
    };
    if
    :: state[timer] == ENDED && !has(queued, timer) ->
       d_step { update_hold(self); unlock_worker(self) };
       d_step { lock_worker(self); user_release(only(timer)) }
    :: else
    fi
}

/* Chooses the next timer of a pass. Those of `seen` have had their call in it. */
inline next_due()
{
    d_step {
        seen = seen | ~due_on(self);
        if
        :: self == 0 && first_in_line != NONE && !has(seen, first_in_line) -> t = first_in_line
        :: else ->
           t = (!has(seen, first_of(self)) -> first_of(self) :
                (self == 0 && !has(seen, BATCH_ON_0) -> BATCH_ON_0 : NONE))
        fi;
        seen = (t == NONE -> 0 : seen | only(t))
    }
}

inline run_pass()
{
    do
    :: next_due();
       when(t == NONE, break);
       claim(t, RUNNING);
       if
       :: won -> won = false; call_task(t)
       :: else -> d_step { remove(queued, t); update_hold(self) }
       fi
    od
}

inline sweep()
{
    d_step { t = (sweeping[self] || is_drained -> first_of(self) : NONE); sweeping[self] = false };
    do
    :: t == NONE -> break
    :: else ->
       atomic {
           lock_shard(t);
           when(shutdown_ends(t), claim(t, RUNNING));
           unlock_shard(t)
       };
       when(won, won = false; call_task(t));
       t = (is_of(t + 1, self) -> t + 1 : NONE)
    od
}

inline run_releases()
{
    d_step {
        taken = to_release & all_of(self);
        to_release = to_release & ~taken;
        when(taken != 0, unlock_worker(self))
    };
    when(taken != 0, d_step { lock_worker(self); user_release(taken); taken = 0 })
}

proctype worker(byte self)
{
    byte work, seen, taken, cut, t = NONE;
    bool won, aborted, drained_before, another_turn;

end_asleep:
    do
    :: d_step {
           (another_turn || agenda[self] != 0) && !worker_lock[self];
           lock_worker(self);
           work = agenda[self];
           agenda[self] = 0;
           in_turn[self] = true;
           another_turn = false;
           drained_before = is_drained
       };
       when((work & WORK_FILING) != 0, file_staged(self));
       when(is_closing, sweep());
       run_pass();
       when(is_closing || (work & WORK_RELEASES) != 0, collect_all(self));
       run_releases();
       d_step {
           work = 0;
           in_turn[self] = false;
           drained_before = drained_before && !has_chores(self);
           another_turn = has_chores(self) || due_on(self) != 0;
           unlock_worker(self)
       };
       when(drained_before, break)
    od;
    atomic { assert((accepted & ~released & all_of(self)) == 0); workers_ended++ }
}

/* The shard's lock is held. */
inline stage(timer)
{
    state[timer] = STAGED;
    stamp[timer] = own_stamp;
    add(accepted, timer);
    when(!has(distant, timer), ask(worker_of(timer), WORK_FILING))
}

inline begin_start(timer)
{
    d_step {
        when(has(accepted, 1 - timer) && checks_order, add(started_after_the_other, timer));
        stamps_given = (checks_order -> stamps_given + 1 : 1);
        own_stamp = stamps_given
    }
}

inline start_one()
{
    begin_start(SINGLE);
    d_step { lock_shard(SINGLE); won = !is_closing };
    d_step { when(won, stage(SINGLE)); unlock_shard(SINGLE); won = false; own_stamp = 0 }
}

inline start_share(timer)
{
    d_step { lock_shard(timer); stage(timer); unlock_shard(timer) };
    if
    :: is_closing ->
       d_step { lock_worker(worker_of(timer)) };
       file_staged(worker_of(timer));
       d_step { replan(worker_of(timer)); unlock_worker(worker_of(timer)) }
    :: else
    fi
}

inline submit_batch()
{
    won = !is_closing;
#ifndef NO_BATCH_HOLD
    d_step { won = won && !is_drained; holds = holds + won };
#endif
    if
    :: won ->
       begin_start(BATCH_ON_0);
       start_share(BATCH_ON_0);
       start_share(BATCH_ON_1);
#ifndef NO_BATCH_HOLD
       drop_hold()
#endif
    :: else
    fi
}

#ifdef NO_WAKE_UP
#define ask_for_releases(timer) skip
#else
#define ask_for_releases(timer) ask(worker_of(timer), WORK_RELEASES)
#endif

inline cancel_in_shard(timer)
{
    d_step { lock_shard(timer); won = state[timer] == STAGED };
    if
    :: won -> d_step { state[timer] = ENDED; add(shard_releases, timer); outcome = DONE }
    :: else ->
       claim(timer, ENDED);
       d_step {
           if
           :: won -> add(to_unfile, timer); outcome = (is_closing -> DONE_BUT_UNFILE : DONE)
           :: else -> outcome = (state[timer] == ENDED -> FOUND_NOTHING : FOUND_RUNNING)
           fi
       }
    fi;
    d_step { when(won, ask_for_releases(timer)); unlock_shard(timer); won = false }
}

inline finish_cancel(timer)
{
    d_step { lock_worker(worker_of(timer)); won = running[worker_of(timer)] == timer };
    if
    :: outcome == FOUND_RUNNING && won -> d_step { remove(queued, timer); won = false }
    :: outcome == FOUND_RUNNING && !won -> cancel_in_shard(timer)
    :: else -> won = false
    fi;
    when(outcome == DONE_BUT_UNFILE, collect_lane(timer); replan(worker_of(timer)));
    unlock_worker(worker_of(timer))
}

/* tw_manager_cancel(), or with `waits` tw_manager_cancel_wait(). */
inline cancel(timer, waits)
{
    cancel_in_shard(timer);
    when(outcome == FOUND_RUNNING || outcome == DONE_BUT_UNFILE, finish_cancel(timer));
    d_step {
        !waits || outcome != FOUND_RUNNING || running[worker_of(timer)] != timer;
        if
        :: outcome == DONE || outcome == DONE_BUT_UNFILE ->
           assert(!has(cancel_granted | had_last_call, timer));
           add(cancel_granted, timer)
        :: else
        fi;
        when(waits || outcome != FOUND_RUNNING, add(silenced, timer));
        assert(!has(silenced & in_callback, timer))
    }
}

proctype caller(bool submits_batch)
{
    byte own_stamp, taken, cut;
    bool won;
    mtype outcome;

    if
    :: submits_batch -> submit_batch(); own_stamp = 0; won = false
    :: else -> start_one()
    fi;
    if
    :: has(accepted, SINGLE) && (submits_batch -> other_cancels : owner_cancels) ->
       cancel(SINGLE, submits_batch)
    :: else
    fi;
    d_step { own_stamp = 0; won = false; outcome = 0 }
}

inline prepare_for_shutdown(w)
{
    d_step { lock_worker(w) };
    collect_all(w);
    file_staged(w);
    d_step { sweeping[w] = sweeping[w] || mode >= PHASE_STOP; unlock_worker(w) };
    ask(w, WORK_TURN)
}

proctype closer(byte mode)
{
    byte w, taken, cut;

    phase = mode;
    for (w : 0 .. WORKERS - 1) {
        prepare_for_shutdown(w)
    };
    drop_hold();
    workers_ended == WORKERS;

    /* A batch is whole, and every timer has ended. */
    assert(has(accepted, BATCH_ON_0) == has(accepted, BATCH_ON_1));
    assert(released == accepted)
}

/*
 * All that may happen at once is too much to search, so a run is one of a few plays. Those with no
 * shutdown in them come to rest first, and then nothing that is due or cancelled may be left over.
 */
init
{
    bool with_single = true, with_batch = true;
    byte mode;

    atomic {
        if
        :: /* Two cancels race with each other, a filing and the calls. */
           owner_cancels = true; other_cancels = true; periodic = only(SINGLE);
           distant = only(BATCH_ON_0) | only(BATCH_ON_1)
        :: /* Only the cancel can bring a distant timer's release about. */
           owner_cancels = true; distant = ALL
        :: /* A start races with a join. */
           mode = PHASE_JOIN; with_batch = false
        :: /* A batch races with a join, which ends its background timer only after the other. */
           mode = PHASE_JOIN; with_single = false; distant = only(BATCH_ON_1); background = distant
        :: /* Starts race with a filing that an earlier timer asked for. */
           checks_order = true; ask(0, WORK_FILING)
        :: /* A batch races with an abort, whose sweep may have passed its slots by. */
           mode = PHASE_ABORT; with_single = false; distant = ALL
        :: /* A start and its cancel race with an abort. */
           mode = PHASE_ABORT; with_batch = false; owner_cancels = true; distant = ALL
        :: /* A cancel races with a stop, which spares the periodic timer if it has begun. */
           mode = PHASE_STOP; with_batch = false; owner_cancels = true; periodic = only(SINGLE)
        fi;
        run worker(0);
        run worker(1);
        when(with_single, run caller(false));
        when(with_batch, run caller(true))
    };
    if
    :: mode == PHASE_RUNNING ->
       timeout;
       assert((accepted & ~released) == (distant & ~cancel_granted))
    :: else -> run closer(mode)
    fi
}
