/* This links without libatomic only where the processor has 64-bit atomic instructions. */
#include <stdatomic.h>

static _Atomic unsigned long long count;

int main(void)
{
    return (int)atomic_fetch_add(&count, 1);
}
