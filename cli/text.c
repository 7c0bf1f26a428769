#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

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

/* Returns the length of the character that begins the text, or 0 if it is malformed. */
static size_t decode(const char *text, uint32_t *code)
{
    enum { LAST_CODE_POINT = 0x10ffff }; /* glibc decodes beyond it */
    const size_t available = strnlen(text, MB_LEN_MAX);
    mbstate_t state = {0};
    wchar_t character = 0;
    const size_t length = mbrtowc(&character, text, available, &state);

    *code = (uint32_t)character;
    return length <= available && *code <= LAST_CODE_POINT ? length : 0;
}

/* iswprint() would not do: it passes the marks that reorder text, and fails the newest letters. */
static bool is_visible(uint32_t code)
{
    static const struct {
        uint32_t first, last;
    } unseen[] = {
        {0x0000, 0x001f},   /* controls */
        {0x007f, 0x00a0},   /* more controls, and the no-break space */
        {0x00ad, 0x00ad},   /* the soft hyphen */
        {0x061c, 0x061c},   /* Arabic's direction mark */
        {0x180e, 0x180e},   /* Mongolian's zero-width space */
        {0x2000, 0x200f},   /* spaces, joiners and direction marks */
        {0x2028, 0x202f},   /* line breaks and direction overrides */
        {0x205f, 0x206f},   /* invisible operators and direction isolates */
        {0xfeff, 0xfeff},   /* the byte order mark */
        {0xfff9, 0xfffb},   /* annotations */
        {0xe0000, 0xe007f}, /* tags */
    };

    for (size_t i = 0; i < sizeof unseen / sizeof unseen[0]; i++) {
        if (code >= unseen[i].first && code <= unseen[i].last)
            return false;
    }
    return true;
}

static void print_escaped(const char *text)
{
    while (*text != '\0') {
        uint32_t code = 0;
        const size_t length = decode(text, &code);

        if (length > 0 && is_visible(code))
            fwrite(text, 1, length, stderr);
        else if (length <= 1)
            fprintf(stderr, "\\x%02x", (unsigned char)*text);
        else if (code <= 0xffff)
            fprintf(stderr, "\\u%04" PRIx32, code);
        else
            fprintf(stderr, "\\U%08" PRIx32, code);
        text += length > 0 ? length : 1;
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
    print_escaped(message != NULL ? message : strerror(ENOMEM));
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
