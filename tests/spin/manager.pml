/*
 * One timer on one worker: its start, its calls, two cancels and a shutdown, in every order.
 * Names follow src/manager. Spin checks the assertions, and that no thread waits for ever, which
 * is how a lost wake-up would show. Time is left out: a pending timer may come due at any moment,
 * unless it is `distant`.
 *
 * Run it with `spin -run manager.pml`. -DNO_LOCK takes the worker's lock out, and -DNO_BELL takes
 * out the wake-up for a release; each must make it fail.
 */

#define PHASE_RUNNING 0
#define PHASE_JOIN 1
#define PHASE_STOP 2
#define PHASE_ABORT 3

mtype = { CANCEL_OK, CANCEL_RUNNING, ENOENT };

/* The manager's atomics, and the worker's timerfd. */
byte phase = PHASE_RUNNING;
byte holds = 1;
bool bell;

/* Guarded by the worker's lock. */
bool locked;
bool live, pending, begun, running, to_release, sweeping, serving;

/* The kind of timer. */
bool periodic, background, distant;

/* What the user sees. */
bool accepted, in_callback, had_last_call, silenced, worker_ended;
byte calls, releases, cancels_granted;

#define is_drained (holds == 0)
#define shutdown_ends (phase == PHASE_ABORT || (phase != PHASE_RUNNING && is_drained) || \
                       (phase == PHASE_STOP && !(begun && periodic)))
#define has_chores (to_release || (live && (sweeping || is_drained)))
#define may_be_due (pending && !distant)

inline lock()
{
#ifdef NO_LOCK
    skip
#else
    atomic { !locked -> locked = true }
#endif
}

inline unlock()
{
    locked = false
}

inline choose(flag)
{
    if
    :: flag = true
    :: flag = false
    fi
}

inline drop_hold()
{
    atomic { assert(holds > 0); holds--; was_last_hold = is_drained };
    if
    :: atomic { was_last_hold -> was_last_hold = false; bell = true }
    :: else
    fi
}

inline task_end()
{
    pending = false;
    live = false
}

inline task_settle()
{
    if
    :: !background -> drop_hold()
    :: else
    fi
}

inline run_release()
{
    unlock();
    atomic { assert(!in_callback && releases == 0); releases++ };
    lock()
}

/* The user's code. It may reset its own timer, and stops by its second call to keep runs finite. */
inline callback(cancelled)
{
    atomic {
        assert(!silenced && !had_last_call && releases == 0);
        in_callback = true;
        calls++
    };
    if
    :: lock();
       if
       :: live && !shutdown_ends -> pending = true
       :: else
       fi;
       unlock()
    :: skip
    fi;
    atomic {
        if
        :: done = true
        :: calls < 2 -> done = false
        fi;
        had_last_call = done || cancelled;
        in_callback = false
    }
}

inline call_task(cancelled)
{
    running = true;
    unlock();
    callback(cancelled);
    lock();
    running = false;
    if
    :: done || !pending -> task_end(); task_settle(); run_release()
    :: else
    fi
}

inline call_for_shutdown()
{
    pending = false;
    call_task(true)
}

inline dispatch_expiry()
{
    if
    :: shutdown_ends -> call_for_shutdown()
    :: else -> pending = periodic; begun = true; call_task(false)
    fi
}

inline dispatch_sweep()
{
    if
    :: sweeping || is_drained ->
       sweeping = false;
       if
       :: live && shutdown_ends -> call_for_shutdown()
       :: else
       fi
    :: else
    fi
}

proctype worker()
{
    bool done, was_last_hold, another_turn, finished;

    do
    :: finished -> break
    :: !finished ->
       atomic { another_turn || bell || may_be_due -> bell = false };
       lock();
       serving = true;
       dispatch_sweep();
       if
       :: may_be_due -> dispatch_expiry()
       :: skip
       fi;
       if
       :: to_release -> to_release = false; run_release()
       :: else
       fi;
       serving = false;
       another_turn = has_chores;
       finished = !another_turn && !live && is_drained;
       unlock()
    od;
    assert(releases == accepted);
    worker_ended = true
}

inline release_soon()
{
    to_release = true;
#ifndef NO_BELL
    if
    :: !serving -> bell = true
    :: else
    fi
#endif
}

/* tw_manager_cancel(), or with `waits` tw_manager_cancel_wait(). */
inline cancel(waits)
{
    lock();
    found = live;
    if
    :: found -> task_end()
    :: else
    fi;
    if
    :: running -> answer = CANCEL_RUNNING
    :: else ->
       if
       :: found -> release_soon(); task_settle(); answer = CANCEL_OK
       :: else -> answer = ENOENT
       fi
    fi;
    do
    :: waits && running -> unlock(); !running; lock()
    :: else -> break
    od;
    unlock();

    atomic {
        cancels_granted = cancels_granted + (answer == CANCEL_OK);
        silenced = silenced || waits || answer != CANCEL_RUNNING;
        assert(cancels_granted <= 1 && !(silenced && in_callback));

        /* Forgetting these keeps the search small. */
        found = false;
        answer = 0
    }
}

/* submit_one_while_running(), and then either cancel, both or neither. */
proctype caller()
{
    bool found, was_last_hold;
    mtype answer;

    lock();
    if
    :: phase == PHASE_RUNNING ->
       live = true;
       pending = true;
       assert(!is_drained);
       holds = holds + !background;
       accepted = true
    :: else
    fi;
    unlock();
    if
    :: accepted -> cancel(false)
    :: skip
    fi;
    if
    :: accepted -> cancel(true)
    :: skip
    fi
}

inline enter_phase(next)
{
    previous = phase;
    phase = next;
    lock();
    if
    :: phase >= PHASE_STOP -> sweeping = true; bell = true
    :: else
    fi;
    unlock();
    if
    :: previous == PHASE_RUNNING -> drop_hold()
    :: else
    fi
}

/* A shutdown in any mode, then perhaps harsher ones. JOIN would wait for a distant timer. */
proctype closer()
{
    byte previous;
    bool was_last_hold;

    do
    :: phase < PHASE_JOIN -> enter_phase(PHASE_JOIN)
    :: phase < PHASE_STOP -> enter_phase(PHASE_STOP)
    :: phase < PHASE_ABORT -> enter_phase(PHASE_ABORT)
    :: phase > PHASE_JOIN || (phase == PHASE_JOIN && (!distant || background)) -> break
    od;
    worker_ended;
    assert(releases == accepted)
}

/* The shutdown begins at any moment, or once all is at rest: no release may be waiting for it. */
init
{
    atomic {
        choose(periodic);
        choose(background);
        choose(distant);
        run worker();
        run caller()
    };
    if
    :: skip
    :: true -> timeout; assert(!to_release)
    fi;
    run closer()
}
