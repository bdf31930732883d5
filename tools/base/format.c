#include "tools/base/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int name_index(const char *name, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    return -1;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static struct short_text scaled(uint64_t amount, double step, const char *const *units)
{
    double value = (double)amount;
    for (; value >= step && units[1]; units++)
        value /= step;
    bool whole = value >= 100 || value == (double)(uint64_t)value;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", whole ? 0 : 1, value, *units);
    return result;
}

struct short_text human_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    return scaled(bytes, 1024, units);
}

struct short_text human_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    static const char *const long_units[] = {"s", "min", "h", NULL};
    uint64_t seconds = nanoseconds / 1000000000;
    return seconds >= 600 ? scaled(seconds, 60, long_units) : scaled(nanoseconds, 1000, units);
}

struct short_text human_microseconds(uint64_t microseconds)
{
    return human_time(microseconds > UINT64_MAX / 1000 ? UINT64_MAX : microseconds * 1000);
}

struct short_text human_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = {{0}};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct short_text human_share(uint64_t part, uint64_t whole)
{
    double percent = whole ? 100 * (double)part / (double)whole : 0;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.1f%%",
             part < whole && percent > 99.9 ? 99.9 : percent);
    return result;
}
