/* Counting timers against `max_pending`. */
#include "common.h"

void tw__quota_init(tw__quota *quota, size_t limit)
{
    quota->limit = limit;
    quota->unassigned = limit;
}

static void gather_credit(tw__quota *quota)
{
    quota->gathering = true;
    for (unsigned stripe = 0; stripe < MOST_STRIPES; stripe++) {
        if (quota->stripes[stripe].credit > 0)
            quota->unassigned += atomic_exchange(&quota->stripes[stripe].credit, 0);
    }

    const size_t repaid = (size_t)smaller_of(quota->debt, quota->unassigned);

    quota->debt -= repaid;
    quota->unassigned -= repaid;
    quota->gathering = quota->debt > 0;
}

OUT_OF_LINE static bool take_unassigned(tw__quota *quota, unsigned stripe, size_t count)
{
    tw__lock_take(&quota->lock);
    if (quota->unassigned < count)
        gather_credit(quota);

    const bool fits = quota->unassigned >= count;

    if (fits) {
        const size_t for_later = (quota->unassigned - count) / MOST_STRIPES;

        quota->unassigned -= count + for_later;
        quota->stripes[stripe].credit += for_later;
    }
    tw__lock_free(&quota->lock);
    return fits;
}

bool tw__quota_take(tw__quota *quota, unsigned stripe, size_t count)
{
    if (quota->limit == 0)
        return true;

    atomic_size_t *const own = &quota->stripes[stripe].credit;
    size_t credit = *own;

    while (credit >= count && !quota->gathering) {
        if (atomic_compare_exchange_weak(own, &credit, credit - count))
            return true;
    }
    return take_unassigned(quota, stripe, count);
}

OUT_OF_LINE void tw__quota_overdraw(tw__quota *quota, unsigned stripe)
{
    if (tw__quota_take(quota, stripe, 1))
        return;

    tw__lock_take(&quota->lock);
    quota->debt++;
    gather_credit(quota);
    tw__lock_free(&quota->lock);
}

void tw__quota_give_back(tw__quota *quota, unsigned stripe, size_t count)
{
    if (quota->limit != 0)
        quota->stripes[stripe].credit += count;
}
