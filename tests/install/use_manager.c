/* A user of the second library, who calls libuv and the first library too. */
#include <stdio.h>

#include <uv.h>

#include <tickwheel/manager.h>

static unsigned print_version(const tw_event *event, void *data)
{
    (void)data;
    if (event->status == 0 && uv_now(event->loop) > 0)
        printf("manager %s\n", tw_version());
    return TW_TASK_CONTINUE;
}

int main(void)
{
    tw_manager *manager;

    if (tw_manager_new(&manager, NULL) != 0)
        return 1;

    int error = tw_manager_schedule(manager, TW_MS(1), 0, print_version, NULL, NULL);

    if (error == 0)
        error = tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_SEC(30));
    tw_manager_free(manager);
    return error != 0;
}
