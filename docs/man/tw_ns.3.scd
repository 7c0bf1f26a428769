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

# SEE ALSO

*tickwheel*(7), *tw_queue*(3)
