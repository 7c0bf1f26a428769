#include "decimal.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_digit(char c)
{
    return isdigit((unsigned char)c);
}

static bool multiply_by_power_of_ten(uint64_t *value, int64_t power)
{
    for (; power > 0 && *value != 0; power--) {
        if (__builtin_mul_overflow(*value, 10U, value))
            return false;
    }
    return true;
}

/* Zeros wait in the exponent until another digit follows, so trailing ones cannot overflow. */
static bool append_digit(decimal *number, unsigned digit)
{
    number->exponent++;
    if (digit == 0)
        return true;
    if (!multiply_by_power_of_ten(&number->digits, number->exponent))
        return false;
    number->exponent = 0;
    return !__builtin_add_overflow(number->digits, digit, &number->digits);
}

/* Appends a run of digits, which single underscores may group. Returns how many, or -1. */
static int64_t scan_digits(const char **text, decimal *number)
{
    int64_t count = 0;

    for (; is_digit(**text); count++) {
        if (!append_digit(number, (unsigned)(**text - '0')))
            return -1;
        *text += (*text)[1] == '_' && is_digit((*text)[2]) ? 2 : 1;
    }
    return count;
}

/* An "e" with no number after it is left for the caller to refuse, and so is an absurd one. */
static void scan_exponent(const char **text, decimal *number)
{
    if (**text != 'e' && **text != 'E')
        return;

    const char *const sign = *text + 1;
    char *end = NULL;
    const long exponent = strtol(sign, &end, 10);

    if (end == sign || isspace((unsigned char)*sign) || exponent < -999 || exponent > 999)
        return;
    number->exponent += exponent;
    *text = end;
}

bool decimal_scan(const char **text, decimal *number)
{
    *number = (decimal){0};

    const int64_t whole_digits = scan_digits(text, number);
    int64_t fraction_digits = 0;

    if (whole_digits >= 0 && **text == '.' && is_digit((*text)[1])) {
        ++*text;
        fraction_digits = scan_digits(text, number);
    }
    if (whole_digits < 0 || fraction_digits < 0 || whole_digits + fraction_digits == 0)
        return false;
    number->exponent -= fraction_digits;
    scan_exponent(text, number);
    return true;
}

/* Divides the product of `a` and `b` by a prime, without forming a product that may overflow. */
static bool divide_either(uint64_t *a, uint64_t *b, unsigned prime)
{
    uint64_t *const factor = *a % prime == 0 ? a : b;

    if (*factor % prime != 0)
        return false;
    *factor /= prime;
    return true;
}

bool decimal_scale(decimal number, uint64_t unit, uint64_t *product)
{
    for (; number.exponent < 0; number.exponent++) {
        if (!divide_either(&number.digits, &unit, 2) || !divide_either(&number.digits, &unit, 5))
            return false;
    }
    if (!multiply_by_power_of_ten(&number.digits, number.exponent) ||
        __builtin_mul_overflow(number.digits, unit, &number.digits))
        return false;
    *product = number.digits;
    return true;
}
