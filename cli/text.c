#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A list of these goes from the largest down to a size of 1. */
typedef struct {
    uint64_t size;
    const char *name;
} scale;

figure format_count(uint64_t count)
{
    char digits[21];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    figure result = {{0}};
    char *end = result.text;

    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

static figure format_scaled(uint64_t value, const scale *unit)
{
    while (unit->size > 1 && value < unit->size)
        unit++;

    const double scaled = (double)value / (double)unit->size;
    figure result;

    /* More digits keep %g from turning to an exponent. */
    if (scaled < 999)
        snprintf(result.text, sizeof result.text, "%.3g%s", scaled, unit->name);
    else
        snprintf(result.text, sizeof result.text, "%.0f%s", scaled, unit->name);
    return result;
}

figure format_duration(tw_ns duration)
{
    static const scale units[] = {
        {TW_SEC(86400), "d"}, {TW_SEC(3600), "h"}, {TW_SEC(60), "m"}, {TW_SEC(1), "s"},
        {TW_MS(1), "ms"},     {TW_US(1), "us"},    {1, "ns"}};

    return format_scaled(duration, units);
}

figure format_bytes(uint64_t bytes)
{
    static const scale units[] = {
        {1U << 30, " GiB"}, {1U << 20, " MiB"}, {1U << 10, " KiB"}, {1, " bytes"}};

    return format_scaled(bytes, units);
}

static void print_escaped(const unsigned char *text)
{
    for (; *text != '\0'; text++) {
        /* Terminals also obey U+0080 to U+009F, which are two bytes in UTF-8. */
        if (text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f)
            fprintf(stderr, "\\u%04x", *++text);
        else if (*text < ' ' || *text == 0x7f)
            fprintf(stderr, "\\x%02x", *text);
        else
            fputc(*text, stderr);
    }
}

void complain(const char *format, ...)
{
    char *message = NULL;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    va_end(arguments);

    fputs("tickwheel: ", stderr);
    print_escaped((const unsigned char *)(message != NULL ? message : strerror(ENOMEM)));
    fputc('\n', stderr);
    free(message);
}

bool flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    complain("cannot write to standard output: %s",
             errno == EBADF ? "it is not open for writing" : strerror(errno));
    clearerr(stdout); /* so that it is said once */
    return false;
}
