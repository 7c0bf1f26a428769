#include "support/seeded.h"
#include "model.h"

TEST(queue_agrees_with_its_model)
{
    play_seeded_scripts(play_queue_script, 1200);
}
