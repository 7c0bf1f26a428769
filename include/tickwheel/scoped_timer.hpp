/* A timer of a Manager that its owner can forget. */
#ifndef TICKWHEEL_SCOPED_TIMER_HPP
#define TICKWHEEL_SCOPED_TIMER_HPP

#include <condition_variable>

#include <tickwheel/manager.hpp>

TW_BEGIN_NAMESPACE_

/*
 * Owns a callback, which it calls on a worker each time that it has been started and comes due.
 * Make it the last member of the object that it calls, so that it is the first to be destroyed.
 * The owner's destructor body, a derived class's members and any later timer end before that. If
 * the callback uses what they destroy, end this timer first, with `timer = {}`.
 *
 * A retry starts its own timer again, and a cancel() ends it even during an attempt:
 *
 *     retry_(manager, [this] {
 *         if (!connect() && retry_.start(next_backoff()) != 0)
 *             give_up();
 *     })
 *
 * Its calls never overlap. Any number of threads may use it at once, by these methods and not by an
 * event's id. Nothing may race with a move, a detach() or the destructor, but for the callback that
 * the destructor waits for. It may outlive its manager. A default-constructed one is empty.
 */
class ScopedTimer
{
public:
    ScopedTimer() = default;

    /* Makes an idle timer from Manager::schedule()'s arguments. A cancel keeps the captures. */
    template <typename Function>
    ScopedTimer(Manager &manager, Function function, TaskOptions options = {})
    {
        auto state = std::make_unique<Closure<Function>>();

        /* A key keeps every start on one worker, so a new call cannot overlap a cancelled one. */
        if (detail::has_any_worker(options))
            options.key = reinterpret_cast<uintptr_t>(state.get());
        state->manager = manager.state();
        state->function.emplace(detail::non_null(function));
        state_ = state.release();
        state_->task = detail::make_task(fire<Function>, state_, release, options);
    }

    ScopedTimer(ScopedTimer &&other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

    /* Ends the old timer as the destructor does. */
    ScopedTimer &operator=(ScopedTimer &&other) noexcept
    {
        replace(std::exchange(other.state_, nullptr), true);
        return *this;
    }

    /*
     * Cancels, waits for a running callback, on a worker too, and destroys the captures. From its
     * own callback it does not wait, and the captures go when that returns. Use detach() where the
     * callback may be waiting for you: for a lock, for your own timer's end, or in ~Manager().
     */
    ~ScopedTimer() { replace(nullptr, true); }

    /*
     * Plans the next call, in any state: idle, pending, cancelled, or in a call, even one that then
     * returns TW_TASK_DONE. Only a call that has already begun comes sooner.
     * Returns 0 or an error of tw_manager_schedule(). It is -ESHUTDOWN once the manager has gone,
     * -ECANCELED from a call that has been cancelled, and -EINVAL if the timer is empty.
     */
    [[nodiscard]] int start(Duration delay, Duration period = {}) &noexcept
    {
        return plan(delay, period);
    }

    /* The same at a time. */
    [[nodiscard]] int start_at(Deadline time, Duration period = {}) & { return plan(time, period); }

    /* As start(), but it keeps the period. */
    [[nodiscard]] int extend(Duration delay) &noexcept { return plan(delay, std::nullopt); }

    /*
     * No call begins after this until the next start, and a call that is running can no longer
     * start the timer. It never waits for the callback. Unlike a Timer's, its success is 0.
     * Returns TW_CANCEL_OK, TW_CANCEL_RUNNING if a call is running, or -ENOENT if it was idle.
     */
    int cancel() noexcept
    {
        const detail::Loan loan = borrow();

        if (loan.error != 0 && loan.error != -ESHUTDOWN)
            return loan.error == -ECHILD ? -ECHILD : -ENOENT;

        const std::lock_guard lock(state_->mutex);
        const tw_id id = std::exchange(state_->id, 0);
        const int answer = loan.error == 0 ? tw_manager_cancel(loan.manager, id) : -ENOENT;

        /* A call that only C knows of is outside the callback, and fire() turns it away. */
        if (state_->call == Call::none)
            return answer == TW_CANCEL_RUNNING ? TW_CANCEL_OK : answer;
        state_->call = Call::cancelled;
        return TW_CANCEL_RUNNING;
    }

    /*
     * Cancels and becomes empty without waiting, for an owner that holds a lock which the callback
     * takes. A running callback goes on, so it must own what it uses, as through a shared_ptr. The
     * captures go when it returns, or here if none is running.
     */
    void detach() noexcept { replace(nullptr, false); }

    /* Whether a call is planned. So in its callback, a one-shot timer is not pending. */
    bool pending() const noexcept { return time_left().has_value(); }

    /* The time until that call: 0 when it is due, and `never` when the timer is idle. */
    Nanoseconds remaining() const noexcept { return time_left().value_or(never); }

private:
    /* Of the callback. As the last owner, it must destroy the captures when it returns. */
    enum class Call { none, running, cancelled, last_owner };

    /* NOLINTBEGIN(misc-non-private-member-variables-in-classes) */
    struct State {
        virtual ~State() = default;
        virtual void destroy_captures() noexcept = 0;

        std::shared_ptr<detail::ManagerState> manager;
        std::atomic<size_t> references{1}; /* the owner, and each C timer until its release */
        std::mutex mutex;                  /* for the rest; it is not held during a call */
        std::optional<std::condition_variable> returned; /* made only for a destructor that waits */
        tw_task task{};
        tw_id id = 0;                 /* the one C timer that may call */
        std::optional<tw_ns> awaited; /* while a start awaits its call: that is due no sooner */
        Call call = Call::none;
        std::thread::id caller;
    };

    template <typename Function>
    struct Closure : State {
        std::optional<Function> function;
        void destroy_captures() noexcept override { function.reset(); }
    };
    /* NOLINTEND(misc-non-private-member-variables-in-classes) */

    detail::Loan borrow() const { return state_ ? lend(*state_->manager) : detail::Loan{-EINVAL}; }

    /* Moves the C timer if it still exists, or else starts another. */
    template <typename When>
    [[gnu::noinline]] int plan(When when, std::optional<Duration> period)
    {
        const detail::Loan loan = borrow();

        if (loan.error != 0)
            return loan.error;

        State &state = *state_;
        const std::lock_guard lock(state.mutex);
        tw_task task = state.task;
        tw_ns deadline = 0;
        int result = -ENOENT;

        if (state.call == Call::cancelled && state.caller == std::this_thread::get_id())
            return -ECANCELED;
        task.period = period ? period->ns() : task.period;
        task.flags |= std::is_same_v<When, Deadline> ? TW_FLAG_ABSOLUTE : 0;
        if constexpr (std::is_same_v<When, Deadline>)
            task.delay = when.ns(state.manager->clock, tw_manager_now, loan.manager);
        else
            task.delay = when.ns();

        /* By this deadline, fire() knows a call that the worker took before the timer moved. */
        if (state.id != 0) {
            deadline = tw_ns_add(task.flags & TW_FLAG_ABSOLUTE ? 0 : tw_manager_now(loan.manager),
                                 task.delay);
            if (task.period != state.task.period)
                tw_manager_set_period(loan.manager, state.id, task.period);
            result = tw_manager_reset_at(loan.manager, state.id, deadline);
        }
        if (result == -ENOENT) {
            state.references++;
            result = tw_manager_submit(loan.manager, &task, 1, &state.id);
            if (result != 0)
                state.references--;
        }
        if (result == 0) {
            state.task.period = task.period;
            state.awaited = deadline;
        }
        return result;
    }

    std::optional<Nanoseconds> time_left() const noexcept
    {
        const detail::Loan loan = borrow();
        tw_ns left = 0;

        if (loan.error != 0)
            return std::nullopt;

        const std::lock_guard lock(state_->mutex);
        const bool is_planned = state_->awaited || state_->task.period != 0;

        if (!is_planned || tw_manager_remaining(loan.manager, state_->id, &left) != 0)
            return std::nullopt;
        return detail::from_ns(left);
    }

    /* This and plan() ask for the thread's id, so they are not inlined: see note_thread(). */
    [[gnu::noinline]] void replace(State *incoming, bool wait) noexcept
    {
        State *const state = state_;
        const int answer = cancel();
        bool owns_captures = state != nullptr && answer != -ECHILD;

        if (answer == TW_CANCEL_RUNNING) {
            std::unique_lock lock(state->mutex);

            if (wait && state->caller != std::this_thread::get_id())
                state->returned.emplace().wait(lock, [&] { return state->call == Call::none; });
            owns_captures = state->call == Call::none;
            if (!owns_captures)
                state->call = Call::last_owner;
        }

        /* The captures go last, because they may own this timer. */
        state_ = incoming;
        if (owns_captures)
            state->destroy_captures();
        release(state);
    }

    template <typename Function>
    static unsigned fire(const tw_event *event, void *data) noexcept
    {
        auto &state = static_cast<Closure<Function> &>(*static_cast<State *>(data));
        std::unique_lock lock(state.mutex);

        /* A cancel or a start may have come since the worker took the timer. Either one wins. */
        if (event->id != state.id)
            return TW_TASK_DONE;
        if (event->status != 0)
            state.id = 0;
        else if (event->deadline < state.awaited)
            return TW_TASK_CONTINUE;
        state.awaited.reset();
        state.call = Call::running;
        state.caller = std::this_thread::get_id();
        lock.unlock();

        const unsigned result = detail::call_task<Function>(event, std::addressof(*state.function));
        const unsigned slow = result & TW_TASK_SLOW;

        lock.lock();
        if (state.returned)
            state.returned->notify_one();
        if (std::exchange(state.call, Call::none) == Call::last_owner) {
            lock.unlock();
            state.destroy_captures();
            return slow | TW_TASK_DONE;
        }

        /* A start during the call outweighs the callback's TW_TASK_DONE. */
        if (state.awaited || (state.task.period != 0 && result != (slow | TW_TASK_DONE)))
            return slow;
        state.id = 0;
        return slow | TW_TASK_DONE;
    }

    /* It takes no lock, because cancel() holds the mutex while the C cancel runs this. */
    static void release(void *data) noexcept
    {
        auto *const state = static_cast<State *>(data);

        /* The last reference needs no atomic write, which is most of the cost here. */
        if (state != nullptr && (state->references == 1 || --state->references == 0))
            delete state;
    }

    State *state_ = nullptr;
};

TW_END_NAMESPACE_

#endif
