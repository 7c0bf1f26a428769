/* An addon that attaches to its host's loop, and leaves just before the host unloads it. */
#include <uv.h>

#include <tickwheel/manager.h>
#include <tickwheel/uv.h>

bool visit(uv_loop_t *loop);

bool visit(uv_loop_t *loop)
{
    tw_queue *queue = NULL;
    tw_uv *adapter = NULL;
    tw_manager *manager = NULL;
    const bool joined = tw_queue_new(&queue, NULL) == 0 &&
                        tw_uv_attach(&adapter, loop, queue) == 0 &&
                        tw_manager_attach(&manager, loop, NULL) == 0;

    uv_run(loop, UV_RUN_NOWAIT);
    tw_uv_detach(adapter);
    tw_queue_free(queue);
    tw_manager_free(manager);
    return joined;
}
