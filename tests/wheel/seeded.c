#include "support/seeded.h"
#include "model.h"

TEST(wheel_agrees_with_a_sorted_array)
{
    play_seeded_scripts(play_wheel_script, 1000);
}
