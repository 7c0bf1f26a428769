/* What Queue and Manager share: errors, and calling the user's callables. All of it is private. */
#ifndef TICKWHEEL_DETAIL_HPP
#define TICKWHEEL_DETAIL_HPP

#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <type_traits>

namespace tickwheel::detail
{

/* Throws. Where exceptions are off, it ends the program as an uncaught one would. */
template <typename Exception, typename... Arguments>
[[noreturn]] void raise(Arguments... arguments)
{
#ifdef __cpp_exceptions
    throw Exception(arguments...);
#else
    std::fprintf(stderr, "%s\n", Exception(arguments...).what());
    std::abort();
#endif
}

inline std::error_code error_code(int result) noexcept
{
    return {-result, std::generic_category()};
}

inline void raise_on_error(int result, const char *call)
{
    if (result != 0)
        raise<std::system_error>(error_code(result), call);
}

/* Calls `function` with `argument` if it takes one. */
template <typename Function, typename Argument>
auto call(Function &function, [[maybe_unused]] Argument &argument)
{
    if constexpr (std::is_invocable_v<Function &, Argument &>)
        return function(argument);
    else
        return function();
}

} // namespace tickwheel::detail

#endif
