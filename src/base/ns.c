/* Arithmetic on nanoseconds, which saturates. */
#include <tickwheel/ns.h>

#include "../compiler.h"

tw_ns tw_ns_add(tw_ns a, tw_ns b)
{
    return saturating_sum(a, b);
}

tw_ns tw_ns_sub(tw_ns a, tw_ns b)
{
    if (a == TW_NEVER)
        return TW_NEVER;
    return a > b ? a - b : 0;
}
