tw_ns(3)

# NAME

tw_ns - times and durations in nanoseconds

# SYNOPSIS

```
#include <tickwheel/ns.h>

typedef uint64_t tw_ns;

tw_ns TW_US(number);
tw_ns TW_MS(number);
tw_ns TW_SEC(number);

tw_ns tw_ns_add(tw_ns a, tw_ns b);
tw_ns tw_ns_sub(tw_ns a, tw_ns b);
```

Link with *-ltickwheel*.

# DESCRIPTION

A *tw_ns* is a duration, or a time on the clock of a queue or a manager. Its
largest value, *TW_NEVER*, is a time that does not come.

The macros *TW_US*(), *TW_MS*() and *TW_SEC*() convert microseconds,
milliseconds and seconds. They take an integer or a floating-point _number_, as
in TW_SEC(1.5), evaluate it once, and make a constant of a constant. The result
is the nearest nanosecond, 0 for a negative number, and *TW_NEVER* for one that
is too large.

*tw_ns_add*() returns the sum, or *TW_NEVER* where that would overflow.

*tw_ns_sub*() returns _a_ - _b_, or 0 if _b_ is the larger. If _a_ is *TW_NEVER*,
so is the result. Use it for the time left until a deadline: once that has
passed, a plain subtraction gives 584 years.

# EXAMPLE

This works out what is left of a request's time, before and after its deadline.

```
#include <inttypes.h>
#include <stdio.h>

#include <tickwheel/ns.h>

int main(void)
{
    const tw_ns deadline = tw_ns_add(TW_SEC(10), TW_SEC(1.5));

    for (int second = 10; second <= 12; second++) {
        const tw_ns left = tw_ns_sub(deadline, TW_SEC(second));

        printf("at %d s: %" PRIu64 " ms\\n", second, left / TW_MS(1));
    }
    return 0;
}
```

# SEE ALSO

*tickwheel*(7), *tw_queue*(3)
