/* The value parsers: what people type, and what would take a guess. */
#include "support/random.h"
#include "support/test.h"

#include "values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef bool (*number_parser)(const char *text, uint64_t *value);

#define assert_refuses(parse, ...) assert_refuses_each(parse, (const char *[]){__VA_ARGS__, NULL})

static void assert_reads(number_parser parse, const char *text, uint64_t expected)
{
    uint64_t value = 42;

    if (!parse(text, &value) || value != expected)
        fail_msg("'%s' gave %" PRIu64, text, value);
}

static void assert_refuses_each(number_parser parse, const char *const *texts)
{
    for (; *texts != NULL; texts++) {
        uint64_t value = 42;

        if (parse(*texts, &value) || value != 42)
            fail_msg("'%s' gave %" PRIu64, *texts, value);
    }
}

TEST(durations_are_read_as_typed)
{
    assert_reads(parse_duration, "1.5s", TW_MS(1500));
    assert_reads(parse_duration, "100us", TW_US(100));
    assert_reads(parse_duration, "10 S", TW_SEC(10));
    assert_reads(parse_duration, "0", 0);
    assert_reads(parse_duration, "0.0", 0);
    assert_reads(parse_duration, " 1h 30m\n", TW_SEC(5400));
    assert_reads(parse_duration, "5\u00b5s", TW_US(5));
    assert_reads(parse_duration, "5\u03bcs", TW_US(5));
    assert_reads(parse_duration, ".5s", TW_MS(500));
    assert_reads(parse_duration, "7ns", 7);
    assert_reads(parse_duration, "90 Minutes", TW_SEC(5400));
    assert_reads(parse_duration, "1e3ms", TW_SEC(1));
    assert_reads(parse_duration, "1_500ms", TW_MS(1500));
    assert_reads(parse_duration, "1m0.5s", TW_MS(60500));
}

TEST(durations_are_exact_to_the_last_nanosecond)
{
    uint64_t seed = 1;

    assert_reads(parse_duration, "1.123456789h", 4044444440400);
    assert_reads(parse_duration, "1.500000000000000000000000000s", 1500000000);
    assert_reads(parse_duration, "36500d", TW_SEC(3153600000));
    for (int i = 0; i < 10000; i++) {
        const tw_ns duration = random_next(&seed) >> (14 + i % 50); /* up to 13 days */
        char text[32];

        snprintf(text, sizeof text, "%" PRIu64 ".%09" PRIu64 "s", duration / TW_SEC(1),
                 duration % TW_SEC(1));
        assert_reads(parse_duration, text, duration);
    }
}

TEST(doubtful_durations_and_those_that_overflow_are_refused)
{
    assert_refuses(parse_duration, "10", "-1s", "1,5s", "1,500ms", "", " ", "s", "1h30", "1h 0",
                   "30m1h", "1s1s", "0 1s", "1.s", "1.2.3s", "1x", "1 0s", "0.5ns", "infs", "nan",
                   "0x10s", "1:30", "1es", "1s..2s", "1mo");
    assert_refuses(parse_duration, "18446744073709551615ns", "18446744073709551616ns", "213504d",
                   "213503d24h", "1e999s", "1e99999999999999999999s");
}

static void assert_range(const char *text, tw_ns least, tw_ns most)
{
    duration_range range = {0};

    assert_true(parse_range(text, &range));
    assert_int_equal(range.least, least);
    assert_int_equal(range.most, most);
}

TEST(a_range_is_two_durations_or_one)
{
    assert_range("1s..3s", TW_SEC(1), TW_SEC(3));
    assert_range(" 0.5s .. 1m 30s ", TW_MS(500), TW_SEC(90));
    assert_range("0..1.5ms", 0, TW_US(1500));
    assert_range("1s..1000ms", TW_SEC(1), TW_SEC(1));
    assert_range("250ms", TW_MS(250), TW_MS(250));
}

TEST(doubtful_ranges_are_refused)
{
    static const char *const texts[] = {"3s..1s", "1..3s",  "1s..3",      "1s..",  "..3s",
                                        "..",     "0...3s", "1s..2s..3s", "1s-3s", "1s.3s"};
    duration_range range;

    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        if (parse_range(texts[i], &range))
            fail_msg("accepted '%s'", texts[i]);
    }
}

TEST(counts_are_read_as_typed)
{
    assert_reads(parse_count, "1_000_000", 1000000);
    assert_reads(parse_count, "10.0", 10);
    assert_reads(parse_count, "1000.000", 1000);
    assert_reads(parse_count, "1.250M", 1250000);
    assert_reads(parse_count, "1.000e3", 1000);
    assert_reads(parse_count, "1.5k", 1500);
    assert_reads(parse_count, " 10 K ", 10000);
    assert_reads(parse_count, "2.5E+3", 2500);
    assert_reads(parse_count, "010", 10);
    assert_reads(parse_count, "0", 0);
    assert_reads(parse_count, "1e19", UINT64_C(10000000000000000000));
    assert_reads(parse_count, "18446744073709551615", UINT64_MAX);
    assert_refuses(parse_count, "-5", "1.5", "abc", "", "k", "1 00", "_1", "1_", "1__0", "1e",
                   "1e 3", "1e-1", "1.0001k", "1kk", "1Ki", "0x10", "1k5", "18446744073709551616",
                   "2e19", "20000000000G");
}

TEST(thousands_may_be_marked_in_any_way_that_leaves_no_doubt)
{
    assert_reads(parse_count, " 12,345 ", 12345);
    assert_reads(parse_count, "18,446,744,073,709,551,615", UINT64_MAX);
    assert_reads(parse_count, "1 000 000", 1000000);
    assert_reads(parse_count, "12'345", 12345);
    assert_reads(parse_count, "1\u00a0000", 1000);
    assert_reads(parse_count, "2\u2009000", 2000);
    assert_reads(parse_count, "3\u202f000", 3000);
    assert_refuses(parse_count, "1,5", "1,50", "1,0000", "0,500", "1000,000", ",000", "1,000,",
                   "1,000,00", "1, 000", "1,500k", "1,000.5", "18,446,744,073,709,551,616");
    assert_refuses(parse_count, "1 000,500", "1  000", "1'5", "1 500k");
    assert_refuses(parse_count, "10.000", " 1.000 ", "1.500", "1.000.000");
}

TEST(shares_are_percentages_or_fractions)
{
    assert_reads(parse_share, " 30 % ", WHOLE_SHARE / 10 * 3);
    assert_reads(parse_share, "0.5%", WHOLE_SHARE / 200);
    assert_reads(parse_share, "100%", WHOLE_SHARE);
    assert_reads(parse_share, "1", WHOLE_SHARE);
    assert_reads(parse_share, "0", 0);
    assert_reads(parse_share, "0.3333333333333333", 333333333333333300);
    assert_refuses(parse_share, "130%", "30", "1.01", "-1%", "0,3", "%", "30%%", "1/3",
                   "100.0001%");
}

static void assert_address(const char *text, const char *host, uint16_t port)
{
    host_and_port address = {0};

    assert_true(parse_address(text, &address));
    assert_string_equal(address.host, host);
    assert_int_equal(address.port, port);
}

TEST(an_address_is_a_host_and_a_port)
{
    assert_address("127.0.0.1:7000", "127.0.0.1", 7000);
    assert_address("[::1]:7000", "::1", 7000);
    assert_address(" localhost:0 ", "localhost", 0);
    assert_address("[fe80::1%lo]:65535", "fe80::1%lo", 65535);
    assert_address("4th-host.example:80", "4th-host.example", 80);
}

static bool parse_port_of(const char *text, uint64_t *port)
{
    host_and_port address;

    if (!parse_address(text, &address))
        return false;
    *port = address.port;
    return true;
}

TEST(doubtful_addresses_are_refused)
{
    char too_long[sizeof(host_and_port){0}.host + sizeof ":1"];

    assert_refuses(parse_port_of, "localhost", "localhost:", "localhost:70000", "localhost:-1",
                   "localhost:http", "localhost:7k", "localhost:18446744073709558616");
    assert_refuses(parse_port_of, "7000", ":7000", "::1:7000", "[::1]", "[::1:7000", "[]:7000",
                   "[:7000", "[localhost]:7000", "[::1%]:7000");
    assert_refuses(parse_port_of, "127.1:7000", "010.0.0.1:7000", "0x7f.0.0.1:7000",
                   "256.0.0.1:7000", "local host:7000", "tcp://localhost:7000");

    memset(too_long, 'a', sizeof too_long);
    memcpy(too_long + sizeof too_long - sizeof ":1", ":1", sizeof ":1");
    assert_refuses(parse_port_of, too_long);
    assert_reads(parse_port_of, too_long + 1, 1);
}
