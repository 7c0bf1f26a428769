/* A host such as Node.js, which unloads an addon before its loop has closed the addon's handles. */
#include <dlfcn.h>

#include "addon.h"
#include "runner.h"

static void the_library_stays_loaded_for_its_close_callbacks(void)
{
    uv_loop_t loop;
    void *const library = dlopen(ADDON, RTLD_NOW);

    assert_non_null(library);

    const addon_calls *const addon = dlsym(library, "addon");

    assert_non_null(addon);
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_true(addon->join(&loop));
    uv_run(&loop, UV_RUN_NOWAIT);
    addon->leave();
    assert_int_equal(dlclose(library), 0);
    assert_int_equal(uv_run(&loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(the_library_stays_loaded_for_its_close_callbacks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
