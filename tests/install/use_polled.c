/* A user of the manager who has no libuv: runs it until its one timer has printed the version. */
#include <stdio.h>

#include <tickwheel/manager.h>

static unsigned print_version(const tw_event *event, void *called)
{
    if (event->status == 0 && event->loop == NULL)
        printf("polled %s\n", tw_version());
    *(bool *)called = true;
    return TW_TASK_DONE;
}

int main(void)
{
    tw_manager *manager;
    bool called = false;

    if (tw_manager_new_polled(&manager, NULL) != 0)
        return 1;

    int result = tw_manager_schedule(manager, TW_MS(1), 0, print_version, &called, NULL);

    /* Standard C has no way to sleep that every system provides. */
    while (result >= 0 && !called)
        result = tw_manager_run(manager);
    tw_manager_free(manager);
    return result < 0;
}
