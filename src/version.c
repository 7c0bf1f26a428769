#include <tickwheel/queue.h>

/* The tests check that CMakeLists.txt and meson.build say the same. */
const char *tw_version(void)
{
    return "0.4.0";
}
