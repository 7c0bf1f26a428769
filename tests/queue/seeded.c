#include "support/seeded.h"
#include "model.h"

static void queue_agrees_with_its_model(void **state)
{
    play_seeded_scripts(play_queue_script, 1200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queue_agrees_with_its_model),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
