/* What the program needs of its process and libuv does not offer. It builds on every system. */
#ifndef TICKWHEEL_CLI_PROCESS_H
#define TICKWHEEL_CLI_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Puts a placeholder in each of descriptors 0, 1 and 2 that is closed. Otherwise the next socket
 * would take that number and be printed to, and libuv aborts when it has to close such a number.
 * A write to a placeholder fails as it did before. Returns false, with errno set, if it cannot.
 */
bool reserve_standard_descriptors(void);

/* Tells the C library how the arguments are encoded: in UTF-8, or in Windows's code page. */
void set_text_encoding(void);

/* The lower of `ulimit -v` and `ulimit -d` in bytes, or UINT64_MAX if neither is set. */
uint64_t address_space_limit(void);

#endif
