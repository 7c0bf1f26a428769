#include "support/seeded.h"
#include "model.h"

/* An emulated machine has time for fewer. */
#ifndef SEEDS
#define SEEDS 1000
#endif

static void wheel_agrees_with_a_sorted_array(void **state)
{
    play_seeded_scripts(play_wheel_script, SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wheel_agrees_with_a_sorted_array),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
