/*
 * Sleeps on a Queue or a Manager, for any C++20 coroutine type. Before C++20 this header is empty.
 *
 *     const int result = co_await tickwheel::sleep_for(queue, 1s, stop);
 *
 * A sleeper is resumed exactly once, and the result says why:
 *
 *     0           the time has come
 *     -ECANCELED  a stop was requested, the queue was cleared, or the timer's id was cancelled
 *     -ESHUTDOWN  the queue is being destroyed, or the manager shut down: use it no more
 *     -EINVAL     the time_point is of another clock
 *
 * A manager may also refuse, with the errors of Manager::schedule(). After a refusal, or a stop
 * that was requested beforehand, the coroutine goes on without having been suspended.
 *
 * Destroying a suspended coroutine cancels its sleep, unless a worker may be resuming it just then.
 */
#ifndef TICKWHEEL_CORO_HPP
#define TICKWHEEL_CORO_HPP

#ifdef __cpp_impl_coroutine

#include <cerrno>
#include <coroutine>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include <tickwheel/tickwheel.hpp>

/* Older clangs may keep an inlined await_suspend()'s locals in the frame, which a worker frees. */
#ifdef __clang__
#define TW_NOT_INLINED_ [[gnu::noinline]]
#else
#define TW_NOT_INLINED_
#endif

namespace tickwheel
{
namespace detail
{

/* A sleep that has not begun. It can be copied and moved, which its awaiter cannot. */
template <typename Owner, typename Awaiter>
struct [[nodiscard]] Sleep {
    Owner *owner;
    Duration delay;
    std::optional<Deadline> deadline; /* if there is one, `delay` is unused */
    std::stop_token stop;
    TaskOptions options;
};

template <typename Owner, typename Awaiter>
Awaiter operator co_await(Sleep<Owner, Awaiter> sleep)
{
    return Awaiter(std::move(sleep));
}

/* It lives in the coroutine's frame and holds the tw_timer, so nothing is allocated. */
class QueueAwaiter
{
public:
    explicit QueueAwaiter(Sleep<Queue, QueueAwaiter> sleep)
        : queue_(sleep.owner->usable()), state_(sleep.owner->state_.get()), sleep_(std::move(sleep))
    {
    }

    QueueAwaiter(QueueAwaiter &&) = delete;

    ~QueueAwaiter()
    {
        leave_queue();
    }

    bool await_ready() noexcept
    {
        if (sleep_.deadline && !state_->clock.accepts(*sleep_.deadline))
            result_ = -EINVAL;
        else if (state_->closing)
            result_ = -ESHUTDOWN;
        else if (sleep_.stop.stop_requested())
            result_ = -ECANCELED;
        return result_ != 0;
    }

    void await_suspend(std::coroutine_handle<> coroutine) noexcept
    {
        const auto now = [this] { return tw_queue_now(queue_); };

        coroutine_ = coroutine;
        tw_timer_init(&sleeper_.timer, wake, this);
        if (sleep_.deadline)
            tw_timer_start_at(queue_, &sleeper_.timer, state_->clock.time_of(*sleep_.deadline, now),
                              0);
        else
            tw_timer_start(queue_, &sleeper_.timer, sleep_.delay.ns(), 0);

        sleeper_.next = &state_->sleepers;
        sleeper_.previous = std::exchange(state_->sleepers.previous, &sleeper_);
        sleeper_.previous->next = &sleeper_;
        on_stop_.emplace(std::move(sleep_.stop), Stop{this});
    }

    int await_resume() const noexcept
    {
        return result_;
    }

private:
    /* The next pass resumes the sleeper, so that no coroutine runs inside request_stop(). */
    struct Stop {
        QueueAwaiter *self; /* NOLINT(misc-non-private-member-variables-in-classes) */

        void operator()() const noexcept
        {
            self->result_ = -ECANCELED;

            /* An idle timer was cleared, and wake_sleepers() is on its way to it. */
            if (tw_timer_pending(&self->sleeper_.timer))
                tw_timer_start(self->queue_, &self->sleeper_.timer, 0, 0);
        }
    };

    /* `running` is the queue in a pass, and null when wake_sleepers() calls. */
    static void wake(tw_queue *running, tw_timer *timer) noexcept
    {
        auto *const self = static_cast<QueueAwaiter *>(timer->data);

        if (running == nullptr)
            self->result_ = self->state_->closing ? -ESHUTDOWN : -ECANCELED;
        self->leave_queue();
        self->coroutine_.resume();
    }

    /* A second call does nothing, and so is safe after the queue has gone. */
    void leave_queue() noexcept
    {
        if (sleeper_.next == &sleeper_)
            return;
        on_stop_.reset();
        tw_timer_cancel(queue_, &sleeper_.timer);
        sleeper_.previous->next = sleeper_.next;
        sleeper_.next->previous = sleeper_.previous;
        sleeper_.next = &sleeper_;
    }

    tw_queue *queue_;
    QueueState *state_;
    Sleep<Queue, QueueAwaiter> sleep_;
    Sleeper sleeper_;
    std::coroutine_handle<> coroutine_;
    std::optional<std::stop_callback<Stop>> on_stop_;
    int result_ = 0;
};

class ManagerAwaiter
{
public:
    explicit ManagerAwaiter(Sleep<Manager, ManagerAwaiter> sleep) : sleep_(std::move(sleep))
    {
    }

    ManagerAwaiter(ManagerAwaiter &&) = delete;

    ~ManagerAwaiter()
    {
        if (shared_ == nullptr)
            return;

        /* While this lock is held the timer cannot end, and so the manager cannot go. */
        const std::lock_guard lock(shared_->mutex);

        on_stop_.reset();
        if (std::exchange(shared_->sleeper, nullptr) != nullptr)
            cancel_();
    }

    bool await_ready() noexcept
    {
        if (sleep_.stop.stop_requested())
            result_ = -ECANCELED;
        return result_ != 0;
    }

    TW_NOT_INLINED_ bool await_suspend(std::coroutine_handle<> coroutine)
    {
        /* A local owner of the mutex: this object may be gone as soon as it is unlocked. */
        const std::shared_ptr<Shared> shared = shared_ = std::make_shared<Shared>();
        const std::lock_guard lock(shared->mutex);
        Manager &manager = *sleep_.owner;
        const Scheduled timer =
            sleep_.deadline
                ? manager.schedule_at(*sleep_.deadline, {}, Waker(shared), sleep_.options)
                : manager.schedule(sleep_.delay, {}, Waker(shared), sleep_.options);

        result_ = timer.error;
        if (timer.error != 0)
            return false;
        coroutine_ = coroutine;
        cancel_ = Cancel{manager.native_handle(), timer.id};
        on_stop_.emplace(std::move(sleep_.stop), cancel_);
        shared->sleeper = this;
        return true;
    }

    int await_resume() const noexcept
    {
        return result_;
    }

private:
    /* What the timer knows of the sleeper. It is on the heap, because either may end first. */
    struct Shared {
        /*
         * It holds the worker back until await_suspend() is done with the frame and the manager.
         * It is recursive because a refusal destroys the Waker inside that call.
         */
        std::recursive_mutex mutex;
        ManagerAwaiter *sleeper = nullptr; /* null unless the coroutine is suspended */
    };

    /* The timer's callback. A cancelled timer is not called, but its callback is destroyed. */
    class Waker
    {
    public:
        explicit Waker(std::shared_ptr<Shared> shared) : shared_(std::move(shared))
        {
        }

        Waker(Waker &&) noexcept = default;

        ~Waker()
        {
            wake(-ECANCELED);
        }

        void operator()(const tw_event &event)
        {
            wake(event.status == 0 ? 0 : -ESHUTDOWN);
        }

    private:
        void wake(int result) noexcept
        {
            const std::shared_ptr<Shared> shared = std::move(shared_);

            if (shared == nullptr)
                return;

            std::unique_lock lock(shared->mutex);
            ManagerAwaiter *const sleeper = std::exchange(shared->sleeper, nullptr);

            if (sleeper == nullptr)
                return;

            /* This waits for a stop on another thread, which must not outlast the manager. */
            sleeper->on_stop_.reset();
            sleeper->result_ = result;
            lock.unlock();
            sleeper->coroutine_.resume();
        }

        std::shared_ptr<Shared> shared_;
    };

    struct Cancel {
        tw_manager *manager; /* NOLINT(misc-non-private-member-variables-in-classes) */
        tw_id id;            /* NOLINT(misc-non-private-member-variables-in-classes) */

        void operator()() const noexcept
        {
            tw_manager_cancel(manager, id);
        }
    };

    Sleep<Manager, ManagerAwaiter> sleep_;
    std::shared_ptr<Shared> shared_;
    std::coroutine_handle<> coroutine_;
    Cancel cancel_{};
    std::optional<std::stop_callback<Cancel>> on_stop_;
    int result_ = 0;
};

} // namespace detail

using QueueSleep = detail::Sleep<Queue, detail::QueueAwaiter>;
using ManagerSleep = detail::Sleep<Manager, detail::ManagerAwaiter>;

/*
 * Sleeps on a queue, and allocates nothing. The coroutine is resumed as a callback of a pass, or
 * inside the queue's clear() or destructor. Like every use of a queue, a stop must be requested on
 * the queue's thread; the next pass then resumes the sleeper.
 */
inline QueueSleep sleep_for(Queue &queue, Duration delay, std::stop_token stop = {})
{
    return {&queue, delay, std::nullopt, std::move(stop), {}};
}

inline QueueSleep sleep_until(Queue &queue, Deadline deadline, std::stop_token stop = {})
{
    return {&queue, {}, deadline, std::move(stop), {}};
}

/*
 * Sleeps on a manager. Any thread may sleep, and any thread may request the stop. Once suspended,
 * the coroutine is resumed on its timer's worker, whatever the result.
 */
inline ManagerSleep sleep_for(Manager &manager, Duration delay, std::stop_token stop = {},
                              TaskOptions options = {})
{
    return {&manager, delay, std::nullopt, std::move(stop), options};
}

inline ManagerSleep sleep_until(Manager &manager, Deadline deadline, std::stop_token stop = {},
                                TaskOptions options = {})
{
    return {&manager, {}, deadline, std::move(stop), options};
}

} // namespace tickwheel

#undef TW_NOT_INLINED_

#endif /* __cpp_impl_coroutine */

#endif
