/* A test that makes the assertion given as -DCLAIM, and so must fail when that is false. */
#include "cmocka/cmocka.h"

#ifndef CLAIM
#define CLAIM assert_true(false)
#endif

static void makes_the_claim(void **state)
{
    (void)state;
    CLAIM;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(makes_the_claim)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
