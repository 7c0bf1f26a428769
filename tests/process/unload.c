/* A host such as Node.js, which unloads an addon before its loop has closed the addon's handles. */
#include <dlfcn.h>

#include <uv.h>

#include "support/test.h"

TEST(the_library_stays_loaded_for_its_close_callbacks)
{
    uv_loop_t loop;
    void *const library = dlopen(ADDON, RTLD_NOW);
    bool (*visit)(uv_loop_t *) = NULL;

    assert_non_null(library);
    *(void **)&visit = dlsym(library, "visit");
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_true(visit(&loop));
    assert_int_equal(dlclose(library), 0);
    assert_int_equal(uv_run(&loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(&loop), 0);
}
