/*
 * Address leases on the bare wheel, as firmware would keep them: static memory, no malloc and no
 * clock. Time is a counter that a one-second interrupt would advance; here a loop does.
 *
 * Where memory is short, build this and the library with -DTW_SMALL_WHEEL.
 */
#include <stdio.h>

#include <tickwheel/wheel.h>

enum { HOUR = 3600, LEASE_TIME = 2 * HOUR };

static unsigned char wheel_memory[TW_WHEEL_MAX_SIZE];
static tw_wheel *wheel;

/* One for each host of a /24 network. All zero is idle, so they need no setting up. */
static tw_entry leases[256];

static void grant_or_renew(unsigned host)
{
    tw_wheel_extend(wheel, &leases[host], tw_wheel_now(wheel) + LEASE_TIME);
}

static void give_back(unsigned host)
{
    tw_wheel_cancel(wheel, &leases[host]);
}

static void on_expired(tw_entry *lease, void *context)
{
    const unsigned long second = (unsigned long)tw_wheel_now(wheel);
    const unsigned host = (unsigned)(lease - leases);

    (void)context;
    printf("second %lu: the lease of host %u expired\n", second, host);
}

static void let_seconds_pass(unsigned seconds)
{
    for (unsigned i = 0; i < seconds; i++)
        tw_wheel_advance(wheel, tw_wheel_now(wheel) + 1, 0, on_expired, NULL);
}

int main(void)
{
    wheel = tw_wheel_init(wheel_memory, sizeof wheel_memory, 0);
    if (wheel == NULL) {
        fputs("this program was built with TW_SMALL_WHEEL, but the library was not\n", stderr);
        return 1;
    }

    grant_or_renew(10);
    grant_or_renew(11);
    grant_or_renew(12);
    let_seconds_pass(HOUR);

    grant_or_renew(10);
    give_back(12);
    let_seconds_pass(23 * HOUR);

    printf("leases left after a day: %u\n", (unsigned)tw_wheel_count(wheel));
    return 0;
}
