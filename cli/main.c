/* The tickwheel program: picks the command. */
#include "commands.h"
#include "flags.h"
#include "process.h"
#include "text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/queue.h>

static const char usage[] = "Usage: tickwheel COMMAND [FLAG]...\n"
                            "\n"
                            "  load       what timers cost on this machine, and how late they are\n"
                            "  serve      an echo server that closes idle connections (Linux)\n"
                            "\n"
                            "  --help     show this help; after a command, show its flags\n"
                            "  --version  show the version\n";

static int run_command(int argc, char **argv)
{
    const char *const name = argv[0];

    if (strcmp(name, "load") == 0)
        return load_command(argc, argv);
    if (strcmp(name, "serve") == 0)
        return serve_command(argc, argv);

    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        printf("tickwheel %s\n", tw_version());
        return EXIT_SUCCESS;
    }
    complain("unknown command '%s': expected load, serve, --help or --version", name);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    set_text_encoding();
    if (!reserve_standard_descriptors()) {
        complain("a standard stream is closed, and nothing can take its place: %s",
                 strerror(errno));
        return EXIT_FAILURE;
    }
    if (argc < 2) {
        complain("no command: expected load, serve, --help or --version");
        return EXIT_USAGE;
    }

    const int status = run_command(argc - 1, argv + 1);

    return flush_output() ? status : EXIT_FAILURE;
}
