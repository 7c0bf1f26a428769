/* The program's commands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef TICKWHEEL_CLI_COMMANDS_H
#define TICKWHEEL_CLI_COMMANDS_H

int load_command(int argc, char **argv);
int serve_command(int argc, char **argv);

#endif
