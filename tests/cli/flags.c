/* The kinds of flag that only the benchmark has. usage.c tries the others on the program. */
#include "flags.h"

#include "support/test.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    count_list sizes;
    const char *file;
    text_list peers;
} settings;

/* The arguments are split at spaces. The texts in `into` last until the next call. */
static bool accepts(const char *arguments, settings *into)
{
    static char words[512];
    flag flags[] = {
        {"sizes", FLAG_COUNTS, &into->sizes, "5,6,7", "", 1, 1000000},
        {"file", FLAG_TEXT, &into->file, .help = ""},
        {"peer", FLAG_TEXTS, &into->peers, .help = ""},
        {0},
    };
    char *argv[64] = {NULL};
    int argc = 0;
    int status = 0;

    *into = (settings){0};
    snprintf(words, sizeof words, "test %s", arguments);
    for (char *word = strtok(words, " "); word != NULL; word = strtok(NULL, " "))
        argv[argc++] = word;
    return read_flags(argc, argv, &(command_help){"test", ""}, flags, &status);
}

static void a_list_of_counts_replaces_its_default(void **state)
{
    settings read;

    assert_true(accepts("", &read));
    assert_int_equal(read.sizes.count, 3);
    assert_true(accepts("--sizes 1k,\t1e6", &read));
    assert_int_equal(read.sizes.count, 2);
    assert_int_equal(read.sizes.items[0], 1000);
    assert_int_equal(read.sizes.items[1], 1000000);
}

static void each_count_of_a_list_is_checked(void **state)
{
    static const char *const wrong[] = {"--sizes=",     "--sizes 1,",   "--sizes ,1",
                                        "--sizes 1,,2", "--sizes 1,0",  "--sizes 2M,1",
                                        "--sizes 1,2x", "--sizes 1\t2", "--sizes 1,000"};
    settings read;

    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
        assert_false(accepts(wrong[i], &read));
    assert_true(accepts("--sizes 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16", &read));
    assert_false(accepts("--sizes 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17", &read));
}

static void a_text_is_kept_as_typed(void **state)
{
    settings read;

    assert_true(accepts("--file first --file=A,b=c", &read));
    assert_string_equal(read.file, "A,b=c");
    assert_false(accepts("--file=", &read));
}

#define FOUR_PEERS "--peer a --peer b --peer c --peer d "

static void a_repeated_text_keeps_each_value(void **state)
{
    settings read;

    assert_true(accepts(FOUR_PEERS FOUR_PEERS FOUR_PEERS FOUR_PEERS, &read));
    assert_int_equal(read.peers.count, MAX_LIST);
    assert_string_equal(read.peers.items[0], "a");
    assert_string_equal(read.peers.items[MAX_LIST - 1], "d");
    assert_false(accepts(FOUR_PEERS FOUR_PEERS FOUR_PEERS FOUR_PEERS "--peer e", &read));
    assert_false(accepts("--peer=", &read));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_of_counts_replaces_its_default),
        cmocka_unit_test(each_count_of_a_list_is_checked),
        cmocka_unit_test(a_text_is_kept_as_typed),
        cmocka_unit_test(a_repeated_text_keeps_each_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
