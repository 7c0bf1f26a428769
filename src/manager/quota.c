/*
 * The limit of `max_pending`, which counts the timers that have a call planned. Each shard keeps
 * some credit under its own lock, so while there is room the limit costs no atomic instruction. It
 * is still exact, because a start is refused only after all the credit has been gathered in.
 */
#include "shard_state.h"

bool tw__shard_use_credit(tw__shard *shard, size_t count)
{
    const tw__quota *const quota = &shard->common->quota;

    if (quota->limit == 0)
        return true;

    const uint64_t credit = counter_read(&shard->credit);

    if (credit < count || quota->gathering || quota->debt > 0)
        return false;
    counter_set(&shard->credit, credit - count);
    return true;
}

void tw__shard_add_credit(tw__shard *shard, size_t count)
{
    if (shard->common->quota.limit != 0)
        counter_add(&shard->credit, count);
}

void tw__shard_overdraw(tw__shard *shard)
{
    if (!tw__shard_use_credit(shard, 1))
        shard->common->quota.debt++;
}

void tw__quota_give_back(tw__shard *shard, size_t count)
{
    tw__shard_lock(shard);
    tw__shard_add_credit(shard, count);
    tw__shard_unlock(shard);
}

static void gather_credit(tw__common *common)
{
    common->quota.gathering = true;
    for (unsigned number = 0; number < MOST_SHARDS; number++) {
        tw__shard *const shard = common->shards[number];

        if (shard == NULL || counter_read(&shard->credit) == 0)
            continue;
        tw__shard_lock(shard);
        common->quota.unassigned += (size_t)counter_read(&shard->credit);
        counter_set(&shard->credit, 0);
        tw__shard_unlock(shard);
    }
    common->quota.gathering = false;
}

static bool take_unassigned(tw__shard *shard, size_t count)
{
    tw__quota *const quota = &shard->common->quota;

    tw__lock_take(&quota->lock);
    if (quota->unassigned < saturating_sum(count, quota->debt))
        gather_credit(shard->common);

    const size_t debt = quota->debt;
    const size_t repaid = (size_t)smaller_of(debt, quota->unassigned);

    quota->debt -= repaid;
    quota->unassigned -= repaid;

    const bool fits = quota->unassigned >= count;

    if (fits) {
        const size_t for_later = (quota->unassigned - count) / MOST_STRIPES;

        quota->unassigned -= count + for_later;
        tw__quota_give_back(shard, for_later);
    }
    tw__lock_free(&quota->lock);
    return fits;
}

bool tw__quota_take(tw__shard *shard, size_t count)
{
    tw__shard_lock(shard);

    const bool has_credit = tw__shard_use_credit(shard, count);

    tw__shard_unlock(shard);
    return has_credit || take_unassigned(shard, count);
}
