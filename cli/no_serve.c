/* Stands in for serve/ on the systems that have no epoll. */
#include "commands.h"
#include "text.h"

#include <stdlib.h>

int serve_command(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    complain("serve needs epoll, so it runs only on Linux");
    return EXIT_FAILURE;
}
