/* What only the whole process shows: a queue's resident memory, and a failed assertion. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

static size_t resident_pages(void)
{
    FILE *const file = fopen("/proc/self/statm", "r");
    char line[128];

    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(strchr(line, ' '), NULL, 10);
}

TEST(queue_with_one_timer_touches_few_pages)
{
    enum { TENANTS = 500 };
    static tw_queue *queues[TENANTS];
    static probe probes[TENANTS];

    /* Sanitizers and emulators add pages of their own, and so would huge pages. */
    if (SHORTEN_BY > 1 || prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0)
        skip();

    const size_t before = resident_pages();

    for (size_t i = 0; i < TENANTS; i++) {
        queues[i] = new_queue((tw_queue_options){0});
        probe_init(&probes[i], note_call);
        tw_timer_start(queues[i], &probes[i].timer, TW_SEC(30), 0);
    }
    assert_at_most(resident_pages() - before, 8 * TENANTS - 1);
    for (size_t i = 0; i < TENANTS; i++)
        tw_queue_free(queues[i]);
}

TEST(start_with_no_callback_fails_an_assertion)
{
#ifdef NDEBUG
    skip();
#endif
    tw_queue *const queue = new_manual_queue();
    const pid_t child = fork();
    int status = 0;

    if (child == 0) {
        tw_timer timer;

        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        close(STDERR_FILENO);
        tw_timer_init(&timer, NULL, NULL);
        tw_timer_extend(queue, &timer, TW_SEC(1));
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    tw_queue_free(queue);
}
