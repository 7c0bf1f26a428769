#include "support/seeded.h"
#include "model.h"

static void wheel_agrees_with_a_sorted_array(void **state)
{
    play_seeded_scripts(play_wheel_script, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wheel_agrees_with_a_sorted_array),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
