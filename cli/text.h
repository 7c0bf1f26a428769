/* Errors and figures, written for people. */
#ifndef TICKWHEEL_CLI_TEXT_H
#define TICKWHEEL_CLI_TEXT_H

#include <stdbool.h>
#include <stdint.h>

#include <tickwheel/ns.h>

/* Returned by value, so that one printf() can take several: `format_count(n).text`. */
typedef struct {
    char text[32];
} figure;

/* "1,000,000" */
figure format_count(uint64_t count);

/* "1.25ms", to three digits. */
figure format_duration(tw_ns duration);

/* "84.2 MiB", to three digits. */
figure format_bytes(uint64_t bytes);

/* Prints one line on standard error, with escapes for all that is not visible text. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Flushes standard output. If any write to it failed, complains and returns false. */
bool flush_output(void);

#endif
