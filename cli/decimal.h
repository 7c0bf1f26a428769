/* Decimal numbers kept exactly: strtod() would make 4.35 s a nanosecond short. */
#ifndef TICKWHEEL_CLI_DECIMAL_H
#define TICKWHEEL_CLI_DECIMAL_H

#include <stdbool.h>
#include <stdint.h>

/* digits x 10^exponent */
typedef struct {
    uint64_t digits;
    int64_t exponent;
} decimal;

/*
 * Reads a number such as "12", "1_000", ".5" or "2.5e-3", and moves `*text` past it. Returns
 * false if there is none, or if its significant digits do not fit.
 */
bool decimal_scan(const char **text, decimal *number);

/* Stores number x unit, unless that is not a whole number or does not fit. */
bool decimal_scale(decimal number, uint64_t unit, uint64_t *product);

#endif
