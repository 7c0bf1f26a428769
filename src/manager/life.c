#include "life.h"

void tw__life_init(tw__life *life, void (*on_drained)(void *context), void *context)
{
    life->on_drained = on_drained;
    life->context = context;
    life->blockers = 1;
}

tw__phase tw__life_enter(tw__life *life, tw__phase phase)
{
    tw__phase previous = life->phase;

    while (previous < phase && !atomic_compare_exchange_weak(&life->phase, &previous, phase))
        continue;
    return previous;
}

bool tw__life_block(tw__life *life)
{
    size_t blockers = life->blockers;

    do {
        if (blockers == 0)
            return false;
    } while (!atomic_compare_exchange_weak(&life->blockers, &blockers, blockers + 1));
    return true;
}

void tw__life_unblock(tw__life *life)
{
    if (--life->blockers == 0)
        life->on_drained(life->context);
}

bool tw__life_is_closing(const tw__life *life)
{
    return life->phase != PHASE_RUNNING;
}

bool tw__life_is_drained(const tw__life *life)
{
    return tw__life_is_closing(life) && life->blockers == 0;
}

tw__ending tw__life_ending(const tw__life *life)
{
    const tw__phase phase = life->phase;

    if (phase == PHASE_RUNNING)
        return ENDING_NONE;
    if (phase == PHASE_ABORT || life->blockers == 0)
        return ENDING_ALL;
    return phase == PHASE_STOP ? ENDING_NOT_BEGUN : ENDING_NONE;
}
