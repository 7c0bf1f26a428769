/* Alone in its file, so that the linker takes it only for a program that has no main(). */
#include "test.h"

int main(void)
{
    return run_cases("tests", NULL);
}
