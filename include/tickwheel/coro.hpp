/*
 * Sleeps on a Queue or a Manager, for C++20 coroutines. Before C++20 this header is empty.
 *
 *     int result = 0;
 *
 *     while ((result = co_await tickwheel::sleep_for(manager, 1s, stop_token)) == 0)
 *         poll();
 *
 * Any coroutine type will do that accepts other libraries' awaitables, which asio::awaitable does
 * not. A sleeper is resumed exactly once, and the result says why:
 *
 *     0           the time has come
 *     -ECANCELED  a stop was requested, the queue was cleared, or the timer's id was cancelled
 *     -ESHUTDOWN  the queue is being destroyed, or the manager shut down: use it no more
 *
 * A manager may also refuse, with the errors of Manager::schedule(). After a refusal, a shutdown or
 * a stop, the next sleep fails at once without suspending, so a loop that ignores the result spins.
 * Store the result before testing it: GCC 12.2 miscompiles a coroutine that has `co_await` in a
 * condition and no local variable.
 *
 * Destroying a suspended coroutine cancels its sleep. That is not safe while a worker may be
 * resuming it, as it may be after a stop.
 */
#ifndef TICKWHEEL_CORO_HPP
#define TICKWHEEL_CORO_HPP

#include <tickwheel/tickwheel.hpp>

#if defined(__cpp_impl_coroutine) && !defined(__cpp_lib_jthread)
#error "coro.hpp needs std::stop_token. With libc++ 18 or 19, compile with -fexperimental-library."
#elif defined(__cpp_impl_coroutine)

#include <coroutine>
#include <stop_token>

/* With no futex, GCC 12 can lose a wake-up. The flag changes a layout, so we cannot set it. */
#if defined(__GLIBCXX__) && _GLIBCXX_RELEASE <= 12 && !defined(_GLIBCXX_HAVE_LINUX_FUTEX) && \
    !(defined(_GLIBCXX_USE_POSIX_SEMAPHORE) && _GLIBCXX_USE_POSIX_SEMAPHORE)
#define TW_NEEDS_SEMAPHORE_                                                                 \
    __attribute__((unavailable("a stop can hang a worker: use a later GCC, or compile all " \
                               "your C++ with -D_GLIBCXX_USE_POSIX_SEMAPHORE=1")))
#else
#define TW_NEEDS_SEMAPHORE_
#endif

TW_BEGIN_NAMESPACE_
namespace detail
{

/* A sleep that has not begun. It can be copied and moved, which its awaiter cannot. */
template <typename Owner, typename Awaiter>
struct [[nodiscard]] Sleep {
    Owner *owner;
    tw_ns time; /* a delay, unless the options have TW_FLAG_ABSOLUTE */
    std::stop_token stop;
    TaskOptions options;
};

template <typename Owner, typename Awaiter>
Awaiter operator co_await(Sleep<Owner, Awaiter> sleep)
{
    return Awaiter(std::move(sleep));
}

/* Its callbacks hold one pointer, which a std::function keeps without allocating. */
using OnStop = std::optional<std::stop_callback<std::function<void()>>>;

/* It lives in the coroutine's frame and holds the tw_timer, so nothing is allocated. */
class QueueAwaiter
{
public:
    explicit QueueAwaiter(Sleep<Queue, QueueAwaiter> sleep)
        : queue_(sleep.owner->usable()), state_(sleep.owner->state_.get()), sleep_(std::move(sleep))
    {
    }
    QueueAwaiter(QueueAwaiter &&) = delete;
    ~QueueAwaiter() { leave_queue(); }

    static tw_ns time_of(const Queue &queue, Deadline time) { return queue.time_of(time); }

    bool await_ready() noexcept
    {
        if (state_->closing || sleep_.stop.stop_requested())
            result_ = state_->closing ? -ESHUTDOWN : -ECANCELED;
        return result_ != 0;
    }

    void await_suspend(std::coroutine_handle<> coroutine) noexcept
    {
        const bool absolute = (sleep_.options.flags & TW_FLAG_ABSOLUTE) != 0;

        coroutine_ = coroutine;
        tw_timer_init(&sleeper_.timer, wake, this);
        (absolute ? tw_timer_start_at : tw_timer_start)(queue_, &sleeper_.timer, sleep_.time, 0);
        sleeper_.next = &state_->sleepers;
        sleeper_.previous = std::exchange(state_->sleepers.previous, &sleeper_);
        sleeper_.previous->next = &sleeper_;
        on_stop_.emplace(std::move(sleep_.stop), [this] { stop(); });
    }

    [[nodiscard]] int await_resume() const noexcept { return result_; }

private:
    /* The next pass resumes the sleeper, so that no coroutine runs inside request_stop(). */
    void stop() noexcept
    {
        const std::lock_guard lock(state_->handover);
        const std::thread::id user = state_->thread.exchange(std::this_thread::get_id());

        /* Another thread can neither touch the queue nor wake the loop that sleeps on it. */
        if (user != std::thread::id() && user != std::this_thread::get_id())
            abort_with("tickwheel: a sleep on a Queue was stopped from another thread. Request the "
                       "stop on the thread that last used the Queue, or sleep on a Manager.");
        result_ = -ECANCELED;

        /* An idle timer was cleared, and Queue::clear() is on its way to it. */
        if (tw_timer_pending(&sleeper_.timer))
            tw_timer_start(queue_, &sleeper_.timer, 0, 0);
    }

    /* `running` is the queue in a pass, and null when the Queue is cleared or closed. */
    static void wake(tw_queue *running, tw_timer *timer) noexcept
    {
        auto *const self = static_cast<QueueAwaiter *>(timer->data);

        note_thread(*self->state_);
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
    OnStop on_stop_;
    int result_ = 0;
};

class ManagerAwaiter
{
public:
    explicit ManagerAwaiter(Sleep<Manager, ManagerAwaiter> sleep) : sleep_(std::move(sleep)) {}
    ManagerAwaiter(ManagerAwaiter &&) = delete;

    ~ManagerAwaiter()
    {
        if (ticket_ == nullptr)
            return;

        /* While this lock is held the timer cannot end, and so the manager cannot go. */
        const std::lock_guard lock(ticket_->mutex);

        on_stop_.reset();
        ticket_->sleeper = nullptr;
        tw_manager_cancel(manager_, id_);
    }

    static tw_ns time_of(const Manager &manager, Deadline time) { return manager.time_of(time); }

    bool await_ready() const noexcept { return sleep_.stop.stop_requested(); }

    /* Were it inlined, older clangs might keep its locals in the frame, which a worker frees. */
    [[gnu::noinline]] bool await_suspend(std::coroutine_handle<> coroutine)
    {
        manager_ = sleep_.owner->usable();

        auto ticket = std::make_unique<Ticket>();
        const std::lock_guard lock(ticket->mutex);
        const int worker = tw_manager_worker(manager_);
        tw_task task = make_task(expire, ticket.get(), release, sleep_.options);

        /* The release takes this lock and resumes the coroutine, so no cancel may run it. */
        task.flags |= TW_FLAG_RELEASE_ON_WORKER;
        task.delay = sleep_.time;
        if (worker >= 0 && has_any_worker(sleep_.options)) {
            task.key = static_cast<uint64_t>(worker);
            task.flags |= TW_FLAG_ON_WORKER;
        }
        result_ = tw_manager_submit(manager_, &task, 1, &id_);
        if (result_ != 0)
            return false;
        coroutine_ = coroutine;
        ticket_ = ticket.release();
        ticket_->sleeper = this;
        on_stop_.emplace(std::move(sleep_.stop), [this] { tw_manager_cancel(manager_, id_); });
        return true;
    }

    [[nodiscard]] int await_resume() const noexcept { return result_; }

private:
    /* The timer's data. It is on the heap, because the timer outlasts the coroutine's frame. */
    struct Ticket {
        std::mutex mutex; /* holds the worker back until await_suspend() is done with the frame */
        ManagerAwaiter *sleeper = nullptr; /* null unless the coroutine is suspended */
    };

    static unsigned expire(const tw_event *event, void *ticket) noexcept
    {
        wake(*static_cast<Ticket *>(ticket), event->status == 0 ? 0 : -ESHUTDOWN);
        return TW_TASK_DONE;
    }

    /* A cancelled timer is released without a call. */
    static void release(void *ticket) noexcept
    {
        wake(*static_cast<Ticket *>(ticket), -ECANCELED);
        delete static_cast<Ticket *>(ticket);
    }

    static void wake(Ticket &ticket, int result) noexcept
    {
        std::unique_lock lock(ticket.mutex);
        ManagerAwaiter *const self = std::exchange(ticket.sleeper, nullptr);

        lock.unlock();
        if (self == nullptr)
            return;

        /* This waits for a stop on another thread, which must not outlast the manager. */
        self->on_stop_.reset();
        self->ticket_ = nullptr;
        self->result_ = result;
        self->coroutine_.resume();
    }

    Sleep<Manager, ManagerAwaiter> sleep_;
    Ticket *ticket_ = nullptr; /* null unless the coroutine is suspended */
    std::coroutine_handle<> coroutine_;
    tw_manager *manager_ = nullptr;
    tw_id id_ = 0;
    OnStop on_stop_;
    int result_ = -ECANCELED;
};

} // namespace detail

/* What a sleep returns, to be awaited. */
using QueueSleep = detail::Sleep<Queue, detail::QueueAwaiter>;
using ManagerSleep = detail::Sleep<Manager, detail::ManagerAwaiter>;

/*
 * Sleeps on a queue, and allocates nothing. The coroutine is resumed as a callback of a pass, or
 * inside the queue's clear() or destructor.
 *
 * Request the stop on the queue's thread; the next pass then resumes the sleeper. A stop from any
 * other thread, as a std::jthread's own token gets, aborts the program with a message. The queue's
 * thread is the last to have called a method of the Queue, slept on it, or run a Timer or a sleeper
 * of it. After a move it is whichever comes first. C calls do not count, so a thread that takes the
 * queue over through an adapter first calls a method, such as now().
 */
inline QueueSleep sleep_for(Queue &queue, Duration delay, std::stop_token stop = {})
{
    return {&queue, delay.ns(), std::move(stop), {}};
}

inline QueueSleep sleep_until(Queue &queue, Deadline deadline, std::stop_token stop = {})
{
    const tw_ns time = detail::QueueAwaiter::time_of(queue, deadline);

    return {&queue, time, std::move(stop), {.flags = TW_FLAG_ABSOLUTE}};
}

/*
 * Sleeps on a manager. Any thread may sleep, and any thread may request the stop. Once suspended,
 * the coroutine is resumed on a worker, whatever the result: on the one that `options` choose, or
 * else on the one where it slept. request_stop() does not wait for that; a shutdown does.
 */
TW_NEEDS_SEMAPHORE_ inline ManagerSleep
sleep_for(Manager &manager, Duration delay, std::stop_token stop = {}, TaskOptions options = {})
{
    return {&manager, delay.ns(), std::move(stop), options};
}

TW_NEEDS_SEMAPHORE_ inline ManagerSleep sleep_until(Manager &manager, Deadline deadline,
                                                    std::stop_token stop = {},
                                                    TaskOptions options = {})
{
    options.flags |= TW_FLAG_ABSOLUTE;
    return {&manager, detail::ManagerAwaiter::time_of(manager, deadline), std::move(stop), options};
}

TW_END_NAMESPACE_

#undef TW_NEEDS_SEMAPHORE_

#endif /* C++20 */

#endif
