/* The headers under -fno-exceptions and -fno-rtti. */
#include <tickwheel/coro.hpp>

#include "support.hpp"

TEST(a_constructor_can_report_its_error)
{
    std::error_code error;

    assert_null(Queue({1ns}, error).native_handle());
    assert_true(error == std::errc::invalid_argument);
    assert_non_null(Queue({1ms}, error).native_handle());
    assert_int_equal(error.value(), 0);
    assert_null(Manager({TW_MAX_WORKERS + 1}, error).native_handle());
    assert_true(error == std::errc::invalid_argument);
    assert_null(Manager::polled({2}, error).native_handle());
    assert_null(Manager::attach(nullptr, {1}, error).native_handle());
    assert_non_null(Manager({1}, error).native_handle());
    assert_int_equal(error.value(), 0);
}

TEST(what_would_throw_aborts)
{
    assert_aborts("Timer is empty", [] { Timer().remaining(); });
    assert_aborts("`tick`", [] { Queue queue({1ns}); });
    assert_aborts("callback is empty", [] {
        Manager manager = Manager::polled();
        const ScopedTimer timer(manager, std::function<void()>());
    });
}
