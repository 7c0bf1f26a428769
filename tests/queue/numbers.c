/* The duration macros, arithmetic on times, and the lateness histogram. */
#include <math.h>

#include <tickwheel/stats.h>

#include "support/random.h"
#include "support/test.h"

_Static_assert(TW_MS(5) == 5000000, "an integer argument gives an integer constant");

/* `volatile` keeps the compiler from seeing a constant, so that both ways are tested. */
#define assert_scales(macro, type, value, expected)         \
    do {                                                    \
        static const tw_ns constant = macro((type)(value)); \
        volatile type variable = (type)(value);             \
        assert_int_equal(constant, expected);               \
        assert_int_equal(macro(variable), expected);        \
    } while (0)

TEST(durations_take_integers_and_fractions)
{
    assert_scales(TW_US, int, 7, 7000);
    assert_scales(TW_MS, uint8_t, 255, 255000000);
    assert_scales(TW_SEC, int, 2000000000, UINT64_C(2000000000000000000));
    assert_scales(TW_US, uint64_t, UINT64_MAX / 1000, UINT64_MAX / 1000 * 1000);
    assert_scales(TW_MS, double, 1.899, 1899000);
    assert_scales(TW_US, double, 0.0006, 1);
    assert_scales(TW_SEC, float, 1.5, 1500000000);
    assert_scales(TW_SEC, double, 2208988801.25, UINT64_C(2208988801250000000));
}

TEST(durations_clamp_at_zero_and_never)
{
    assert_scales(TW_MS, int, -1, 0);
    assert_scales(TW_SEC, int64_t, INT64_MIN, 0);
    assert_scales(TW_MS, double, -0.5, 0);
    assert_scales(TW_MS, double, NAN, 0);
    assert_scales(TW_US, uint64_t, UINT64_MAX / 1000 + 1, TW_NEVER);
    assert_scales(TW_SEC, int64_t, INT64_MAX, TW_NEVER);
    assert_scales(TW_SEC, double, 18446744073.8, TW_NEVER);
    assert_scales(TW_SEC, double, INFINITY, TW_NEVER);
}

/* Each compiler has some of these types, and says which. */
TEST(durations_take_the_compilers_own_types)
{
    assert_scales(TW_SEC, long double, 0.5, 500000000);
#if defined(__FLT64_MAX__) && !defined(__clang__)
    assert_scales(TW_SEC, _Float32, 0.5, 500000000);
    assert_scales(TW_SEC, _Float64, 0.5, 500000000);
    assert_scales(TW_SEC, _Float32x, -0.5, 0);
#endif
#ifdef __SIZEOF_FLOAT128__
    assert_scales(TW_SEC, __float128, 0.5, 500000000);
    assert_scales(TW_SEC, __float128, 1e30, TW_NEVER);
#endif
#ifdef __SIZEOF_INT128__
    assert_scales(TW_US, __int128, INT64_C(1234567890123457), INT64_C(1234567890123457000));
    assert_scales(TW_US, __int128, (__int128)1 << 64, TW_NEVER);
    assert_scales(TW_US, __int128, 1 - ((__int128)1 << 64), 0);
#endif
}

static int count_call(int *calls)
{
    return ++*calls;
}

TEST(durations_evaluate_their_argument_once)
{
    int calls = 0;
    const tw_ns duration = TW_MS(count_call(&calls));

    assert_int_equal(duration, 1000000);
    assert_int_equal(calls, 1);
}

TEST(addition_saturates)
{
    assert_int_equal(tw_ns_add(TW_NEVER - 3, 2), TW_NEVER - 1);
    assert_int_equal(tw_ns_add(TW_NEVER - 3, 4), TW_NEVER);
    assert_int_equal(tw_ns_add(TW_NEVER, TW_NEVER), TW_NEVER);
}

TEST(subtraction_stops_at_zero_and_keeps_never)
{
    assert_int_equal(tw_ns_sub(7, 3), 4);
    assert_int_equal(tw_ns_sub(3, 7), 0);
    assert_int_equal(tw_ns_sub(3, TW_NEVER), 0);
    assert_int_equal(tw_ns_sub(TW_NEVER - 1, 1), TW_NEVER - 2);
    assert_int_equal(tw_ns_sub(TW_NEVER, 1), TW_NEVER);
    assert_int_equal(tw_ns_sub(TW_NEVER, TW_NEVER), TW_NEVER);
}

TEST(count_within_is_never_too_high_and_misses_only_near_calls)
{
    uint64_t random = 2;
    tw_ns samples[500];
    tw_stats stats = {0};

    assert_int_equal(tw_stats_count_within(&stats, TW_NEVER), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(samples); i++) {
        samples[i] = random_next(&random) >> (24 + i % 40);
        tw_stats_record(&stats, samples[i]);
    }
    for (unsigned round = 0; round < 2000; round++) {
        const tw_ns limit = random_next(&random) >> (20 + round % 44);
        uint64_t within = 0;
        uint64_t well_within = 0;

        for (size_t i = 0; i < ARRAY_LENGTH(samples); i++) {
            within += samples[i] <= limit;
            well_within += samples[i] + samples[i] / 8 <= limit;
        }
        assert_in_range(tw_stats_count_within(&stats, limit), well_within, within);
    }
    assert_int_equal(tw_stats_count_within(&stats, TW_NEVER), ARRAY_LENGTH(samples));
}

TEST(count_within_never_falls)
{
    tw_stats stats = {0};

    tw_stats_record(&stats, TW_MS(0.5));
    tw_stats_record(&stats, TW_MS(1.99));

    const uint64_t before = tw_stats_count_within(&stats, TW_MS(2));

    tw_stats_record(&stats, TW_MS(3));
    assert_at_least(before, 1);
    assert_int_equal(tw_stats_count_within(&stats, TW_MS(2)), before);
}

TEST(quantile_is_within_13_percent_and_never_under)
{
    uint64_t random = 1;

    for (unsigned i = 0; i < 6400; i++) {
        const tw_ns lateness = random_next(&random) >> i % 64;
        tw_stats stats = {0};

        tw_stats_record(&stats, lateness);
        tw_stats_record(&stats, TW_NEVER);
        assert_in_range(tw_stats_lateness(&stats, 0.5), lateness,
                        tw_ns_add(lateness, lateness / 8));
    }
}

TEST(buckets_meet_at_their_limits)
{
    tw_stats stats = {0};

    tw_stats_record(&stats, 0);
    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++) {
        tw_stats_record(&stats, tw_stats_bucket_limit(i));
        if (i > 0)
            tw_stats_record(&stats, tw_stats_bucket_limit(i - 1) + 1);
    }
    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++)
        assert_int_equal(stats.lateness_buckets[i], 2);
}

TEST(quantile_picks_the_right_rank)
{
    tw_stats stats = {0};

    assert_int_equal(tw_stats_lateness(&stats, 0.99), 0);
    for (unsigned i = 0; i < 100; i++)
        tw_stats_record(&stats, i < 7 ? 3 : 1000);
    assert_int_equal(tw_stats_lateness(&stats, -1), 3);
    assert_int_equal(tw_stats_lateness(&stats, 0.07), 3);
    assert_int_equal(tw_stats_lateness(&stats, 0.071), 1000);
    assert_int_equal(tw_stats_lateness(&stats, 2), 1000);
}

TEST(merge_sums_counts_and_keeps_maxima)
{
    tw_stats part = {.started = 1,
                     .moved = 2,
                     .fired = 3,
                     .cancelled = 4,
                     .missed = 5,
                     .refused = 6,
                     .pending = 7,
                     .wakeups = 8,
                     .slowest_pass = 9,
                     .unfinished_passes = 11,
                     .releases_owed = 12};
    tw_stats total = {0};

    tw_stats_record(&part, 10);
    tw_stats_merge(&total, &part);
    assert_memory_equal(&total, &part, sizeof total);

    tw_stats_merge(&total, &part);
    assert_int_equal(total.started + total.moved + total.fired + total.cancelled, 20);
    assert_int_equal(total.missed + total.refused + total.pending + total.wakeups, 52);
    assert_int_equal(total.slowest_pass, 9);
    assert_int_equal(total.unfinished_passes, 22);
    assert_int_equal(total.lateness_sum, 20);
    assert_int_equal(total.lateness_max, 10);
    assert_int_equal(total.lateness_buckets[10], 2);
}
