/* CSV fields as programs write them and as spreadsheets save them again. */
#include "tools/replay/fields.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static char *trim(char *text)
{
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        *--end = '\0';
    return text;
}

char *field_next(char **line, char separator)
{
    char *field = *line, *from = field, *to = field;
    for (bool quoted = false; *from && (quoted || *from != separator); from++) {
        if (*from == '"')
            quoted = !quoted;
        else
            *to++ = *from;
    }
    *line = *from ? from + 1 : NULL;
    *to = '\0';
    return trim(field);
}

/* Steps past one or more digits; false if there are none or they overflow. */
static bool take_digits(const char **text, unsigned base, uint64_t *value)
{
    const char *start = *text;
    for (*value = 0; base == 16 ? isxdigit((unsigned char)**text) : isdigit((unsigned char)**text);
         ++*text) {
        unsigned digit = **text <= '9' ? **text - '0' : tolower((unsigned char)**text) - 'a' + 10;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return *text > start;
}

bool field_decimal(const char *text, uint64_t *value)
{
    /* "12.0" is how a data frame saves 12. "12.000" may be twelve thousand, so it is refused. */
    return take_digits(&text, 10, value) && (!*text || strcmp(text, ".0") == 0);
}

bool field_hexadecimal(const char *text, uint64_t *value)
{
    if (strcmp(text, "(nil)") == 0)
        text = "0";
    if (strncasecmp(text, "0x", 2) == 0)
        text += 2;
    return take_digits(&text, 16, value) && !*text;
}

bool field_time_of_day(const char *text, uint64_t *value)
{
    uint64_t hours, minutes, seconds;
    if (!take_digits(&text, 10, &hours) || *text++ != ':' || !take_digits(&text, 10, &minutes) ||
        *text++ != ':' || !take_digits(&text, 10, &seconds) || hours > 23 || minutes > 59 ||
        seconds > 60)
        return false;
    uint64_t unit = 1000000000;
    *value = (hours * 3600 + minutes * 60 + seconds) * unit;
    if (*text == '.' || *text == ',' || *text == ':')
        for (text++; isdigit((unsigned char)*text); text++) {
            unit /= 10;
            *value += unit * (uint64_t)(*text - '0');
        }
    return !*text;
}
