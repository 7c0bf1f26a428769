/* Linked between the program and the manager, to commit the fault that $FAULT names. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/manager.h>

int real_submit(tw_manager *manager, const tw_task *tasks, size_t count,
                tw_id *ids) __asm__("__real_tw_manager_submit");
int faulty_submit(tw_manager *manager, const tw_task *tasks, size_t count,
                  tw_id *ids) __asm__("__wrap_tw_manager_submit");
int faulty_cancel(tw_manager *manager, tw_id id) __asm__("__wrap_tw_manager_cancel");

static bool fault_is(const char *name)
{
    const char *const fault = getenv("FAULT");

    return fault != NULL && strcmp(fault, name) == 0;
}

/* The program submits its timers one at a time. */
int faulty_submit(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    tw_task task = tasks[0];

    if (fault_is("refuse"))
        return -ENOMEM;
    if (fault_is("drop"))
        return 0;
    if (fault_is("hurry"))
        task.delay = 0;
    if (fault_is("stall"))
        task.delay = TW_NEVER;
    if (fault_is("repeat"))
        real_submit(manager, &task, count, ids);
    return real_submit(manager, &task, count, ids);
}

/* Every cancel is a false promise. */
int faulty_cancel(tw_manager *manager, tw_id id)
{
    (void)manager;
    (void)id;
    return TW_CANCEL_OK;
}
