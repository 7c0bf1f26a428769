/* The wheel with no C library at all. The exit status is 0 if its entries expired on time. */
#include <tickwheel/wheel.h>

enum { ENTRIES = 60 };

static unsigned char memory[TW_WHEEL_MAX_SIZE];
static tw_entry entries[ENTRIES];
static tw_wheel *wheel;

static uint64_t deadline_of(const tw_entry *entry)
{
    return UINT64_C(3) << (entry - entries);
}

static void count_if_on_time(tw_entry *entry, void *context)
{
    unsigned *const on_time = context;

    *on_time += tw_wheel_now(wheel) == deadline_of(entry);
}

static bool all_expire_on_time(void)
{
    unsigned on_time = 0;

    wheel = tw_wheel_init(memory, sizeof memory, 0);
    for (tw_entry *entry = entries; entry < entries + ENTRIES; entry++)
        tw_wheel_start(wheel, entry, deadline_of(entry));
    while (tw_wheel_count(wheel) > 0)
        tw_wheel_advance(wheel, tw_wheel_next_wake(wheel), 0, count_if_on_time, &on_time);
    return on_time == ENTRIES;
}

/* Where the kernel starts the program. It ends with 32-bit x86 Linux's exit call, number 1. */
void start(void)
{
    __asm__ volatile("int $0x80" : : "a"(1), "b"(all_expire_on_time() ? 0 : 1));
}
