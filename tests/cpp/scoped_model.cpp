/*
 * ScopedTimer against a model. A race is a step that falls at some point of a call, so the test
 * takes random steps at each: after the worker has taken the timer, in the callback, on another
 * thread during the callback, and before the worker has the result. A seed replays them exactly.
 */
#include <tickwheel/manager.h>

/* The header's starts go through the test, which then gets the calls before the header does. */
static int submit_through_the_test(tw_manager *to, const tw_task *task, size_t count, tw_id *id);
#define tw_manager_submit submit_through_the_test
#include "support.hpp"
#undef tw_manager_submit

#include "support/random.h"

/* What one timer should be. Its callback owns a share of it. */
struct Model {
    std::optional<TimePoint> due;
    Nanoseconds period{};
    bool in_call = false;
    bool call_cancelled = false;
    bool started_in_call = false;
};

enum class Who { owner, callback, other_thread };

static uint64_t seed;
static Manager *manager;
static ScopedTimer timer;
static std::shared_ptr<Model> model;
static int calls;

static void take_steps(Who who);

static tickwheel::TaskResult on_call(Model &called)
{
    const bool is_done = random_below(&seed, 3) == 0;

    require(&called == model.get() && called.due == manager->now() && !called.in_call);
    calls++;
    called = {*called.due + called.period, called.period, true};
    if (called.period == 0s)
        called.due.reset();
    require(timer.pending() == called.due.has_value());
    take_steps(Who::callback);
    if (random_below(&seed, 8) == 0)
        std::thread(take_steps, Who::other_thread).join();
    take_steps(Who::callback);

    if (is_done && !called.started_in_call)
        called.due.reset();
    called.in_call = false;
    return is_done ? TW_TASK_DONE : TW_TASK_CONTINUE;
}

/* Another thread would wait for the call, which waits for it, so that one detaches. */
static void replace(Who who)
{
    const std::weak_ptr<Model> old = model;
    const bool is_in_call = model != nullptr && model->in_call;

    model = std::make_shared<Model>();
    if (who == Who::other_thread)
        timer.detach();
    timer = ScopedTimer(*manager, std::function([own = model] { return on_call(*own); }));
    require(old.expired() != is_in_call);
}

static void cancel()
{
    const int if_no_call = model->due ? TW_CANCEL_OK : -ENOENT;

    require(timer.cancel() == (model->in_call ? TW_CANCEL_RUNNING : if_no_call));
    model->due.reset();
    model->call_cancelled = model->in_call;
}

static void start(Who who)
{
    const Nanoseconds delay = std::chrono::milliseconds(1 + random_below(&seed, 4));
    Nanoseconds period = std::chrono::milliseconds(random_below(&seed, 3));
    const uint64_t form = random_below(&seed, 3);
    const bool is_refused = who == Who::callback && model->call_cancelled;
    const int expected = is_refused ? -ECANCELED : 0;

    if (form == 0) {
        require(timer.start(delay, period) == expected);
    } else if (form == 1) {
        require(timer.start_at(manager->now() + delay, period) == expected);
    } else {
        require(timer.extend(delay) == expected);
        period = model->period;
    }
    if (!is_refused)
        *model = {manager->now() + delay, period, model->in_call, model->call_cancelled, true};
}

static void take_steps(Who who)
{
    while (random_below(&seed, 3) == 0) {
        const uint64_t step = random_below(&seed, 10);

        if (step == 0)
            replace(who);
        else if (step < 4)
            cancel();
        else
            start(who);
        require(timer.pending() == model->due.has_value());
        require(timer.remaining() == (model->due ? *model->due - manager->now() : never));
    }
}

static int submit_through_the_test(tw_manager *to, const tw_task *task, size_t count, tw_id *id)
{
    static const tw_task_fn fire = task->fn;
    tw_task raced = *task;

    raced.fn = [](const tw_event *event, void *data) {
        take_steps(Who::owner);

        const unsigned result = fire(event, data);

        take_steps(Who::owner);
        return result;
    };
    return tw_manager_submit(to, &raced, count, id);
}

TEST(no_start_is_lost_and_no_call_is_early_whenever_a_step_falls)
{
    Manager polled = Manager::polled(TW_CLOCK_MANUAL);

    manager = &polled;
    replace(Who::owner);
    for (int tick = 0; tick < 20'000 / SHORTEN_BY; tick++) {
        take_steps(Who::owner);
        assert_int_equal(polled.advance(1ms), 0);
        assert_true(!model->due || *model->due > polled.now());
        assert_int_equal(polled.stats().pending, model->due.has_value());
    }
    timer = {};
    manager = nullptr;
    assert_at_least(calls, 2000 / SHORTEN_BY);
}
