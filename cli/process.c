#include "process.h"

#include <locale.h>

/* The user's own locale would not do on Unix: it is often "C", where no byte above 127 is text. */
void set_text_encoding(void)
{
#if defined(_WIN32)
    setlocale(LC_CTYPE, "");
#elif defined(__APPLE__)
    setlocale(LC_CTYPE, "UTF-8");
#else
    setlocale(LC_CTYPE, "C.UTF-8");
#endif
}

#ifdef _WIN32

/* The C runtime has reserved them already, and sockets are numbered apart. */
bool reserve_standard_descriptors(void)
{
    return true;
}

uint64_t address_space_limit(void)
{
    return UINT64_MAX;
}

#else

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/*
 * open() returns the lowest free number, so going upwards fills each gap in turn. The root folder
 * is there even in a chroot, which may have no /dev/null.
 */
bool reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_RDONLY) < 0)
            return false;
    }
    return true;
}

/* Each libc has its own type for `resource`, and this one converts to them all. */
static uint64_t limit_on(uint8_t resource)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    return (uint64_t)limit.rlim_cur;
}

uint64_t address_space_limit(void)
{
    const uint64_t in_all = limit_on(RLIMIT_AS);
    const uint64_t for_data = limit_on(RLIMIT_DATA);

    return in_all < for_data ? in_all : for_data;
}

#endif
