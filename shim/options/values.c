#include "shim/options/values.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define LARGEST_VALUE 0x1p62
#define OFF_WORDS "0 off no false none"
#define ON_WORDS "1 on yes true"

struct unit {
    const char *names; /* separated by spaces */
    double scale;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static const char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* What follows `word` at the start of `text`, in any case; NULL if it is not there. */
static const char *after_word(const char *text, const char *word)
{
    for (; *word && *word != ' '; word++, text++)
        if (lower(*text) != *word)
            return NULL;
    return text;
}

static bool is_one_of(const char *text, const char *words)
{
    for (text = skip_blanks(text);; words++) {
        const char *rest = after_word(text, words);
        if (rest && !*skip_blanks(rest))
            return true;
        words = strchr(words, ' ');
        if (!words)
            return false;
    }
}

/* Returns what follows the number, or NULL if there is none. */
static const char *read_decimal(const char *text, double *number)
{
    double digits = 0, divisor = 1;
    bool any = false;
    for (text = skip_blanks(text); is_digit(*text); text++, any = true)
        digits = digits * 10 + (*text - '0');
    if (*text == '.')
        for (text++; is_digit(*text); text++, any = true) {
            digits = digits * 10 + (*text - '0');
            divisor *= 10;
        }
    *number = digits / divisor;
    return any && *number <= LARGEST_VALUE ? text : NULL;
}

/* The first unit is that of a bare number. */
static bool read_quantity(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
    double number;
    const char *suffix = read_decimal(text, &number);
    for (size_t i = 0; suffix && i < count; i++)
        if (!*skip_blanks(suffix) || is_one_of(suffix, units[i].names)) {
            if (number * units[i].scale > LARGEST_VALUE)
                return false;
            *value = (uint64_t)(number * units[i].scale);
            return true;
        }
    return false;
}

static bool read_integer(const char *text, int lowest, int highest, int *value)
{
    double number;
    const char *rest = read_decimal(text, &number);
    if (!rest || *skip_blanks(rest) || strchr(text, '.') || number < lowest || number > highest)
        return false;
    *value = (int)number;
    return true;
}

static bool read_choice(const char *text, const char *const *choices, size_t count, int *choice)
{
    for (size_t i = 0; i < count; i++)
        if (is_one_of(text, choices[i])) {
            *choice = (int)i;
            return true;
        }
    return false;
}

/* Half a byte is not what LIMIT=0.5 means, but whether it is 50% or 0.5G is anyone's guess. */
static bool is_bare_fraction(const char *text)
{
    double number;
    const char *rest = read_decimal(text, &number);
    return rest && !*skip_blanks(rest) && strchr(text, '.') && number < 0x1p10;
}

const char *parse_size(const char *text, void *size_option)
{
    static const struct unit units[] = {
        {"b byte bytes", 1},     {"k kb kib ki", 0x1p10}, {"m mb mib mi", 0x1p20},
        {"g gb gib gi", 0x1p30}, {"t tb tib ti", 0x1p40},
    };
    struct size_option size = {.form = SIZE_BYTES};
    double percent;
    const char *rest = read_decimal(text, &percent);
    if (is_one_of(text, "none unlimited"))
        size.form = SIZE_UNLIMITED;
    else if (rest && is_one_of(rest, "%") && percent <= 100)
        size = (struct size_option){.form = SIZE_PERCENT, .percent = percent};
    else if (is_bare_fraction(text) || !read_quantity(text, units, COUNT(units), &size.bytes))
        return "a size such as 512M, 1.5G or 50%, or none";
    *(struct size_option *)size_option = size;
    return NULL;
}

const char *parse_limit(const char *text, void *size_option)
{
    return parse_size(is_one_of(text, "off no false") ? "none" : text, size_option);
}

const char *parse_size_or_auto(const char *text, void *size_option)
{
    if (is_one_of(text, "auto")) {
        *(struct size_option *)size_option = (struct size_option){.form = SIZE_AUTO};
        return NULL;
    }
    return parse_size(text, size_option) ? "a size such as 512M, 1.5G or 50%, auto or none" : NULL;
}

const char *parse_duration(const char *text, void *nanoseconds)
{
    static const struct unit units[] = {
        {"s sec secs second seconds", 1e9},
        {"ms", 1e6},
        {"us", 1e3},
        {"m min mins minute minutes", 60e9},
        {"h hour hours", 3600e9},
    };
    if (is_one_of(text, "off none never no false"))
        *(uint64_t *)nanoseconds = OPTION_NEVER;
    else if (!read_quantity(text, units, COUNT(units), nanoseconds))
        return "a duration such as 500ms, 2s or 10min, or off";
    return NULL;
}

const char *parse_mode(const char *text, void *mode)
{
    static const char *const modes[] = {
        [MODE_FULL] = "full", [MODE_POOL] = "pool", [MODE_TRACK] = "track", [MODE_OFF] = OFF_WORDS};
    return read_choice(text, modes, COUNT(modes), mode) ? NULL : "full, pool, track or off";
}

const char *parse_free_mode(const char *text, void *free_mode)
{
    static const char *const modes[] = {[FREE_WAIT] = "wait", [FREE_FENCE] = "fence"};
    return read_choice(text, modes, COUNT(modes), free_mode) ? NULL : "wait or fence";
}

const char *parse_fill(const char *text, void *fill)
{
    static const char *const fills[] = {
        [FILL_NONE] = "none off no false", [FILL_ZERO] = "zero", [FILL_POISON] = "poison"};
    return read_choice(text, fills, COUNT(fills), fill) ? NULL : "none, zero or poison";
}

const char *parse_guard(const char *text, void *guard_mode)
{
    static const char *const modes[] = {OFF_WORDS, ON_WORDS, "launch"};
    return read_choice(text, modes, COUNT(modes), guard_mode) ? NULL : "on, launch or off";
}

const char *parse_zone(const char *text, void *bytes)
{
    struct size_option size;
    if (parse_size(is_one_of(text, OFF_WORDS) ? "0" : text, &size) || size.form != SIZE_BYTES ||
        size.bytes > (uint64_t)1 << 30)
        return "a size from 0 to 1G";
    *(uint64_t *)bytes = size.bytes;
    return NULL;
}

const char *parse_switch(const char *text, void *on)
{
    static const char *const states[] = {OFF_WORDS, ON_WORDS};
    return read_choice(text, states, COUNT(states), on) ? NULL : "on or off";
}

static const char *copy_path(const char *text, size_t length, char *path)
{
    const char *home = length && text[0] == '~' && text[1] == '/' ? getenv("HOME") : NULL;
    size_t kept = home && !strchr(home, '%') ? strlen(home) : 0, skipped = kept != 0;
    if (kept + length - skipped >= PATH_MAX)
        return "a shorter path";
    memcpy(path, kept ? home : "", kept);
    memcpy(path + kept, text + skipped, length - skipped);
    path[kept + length - skipped] = '\0';
    return NULL;
}

/* A word that switches something on or off is no file's name. */
const char *parse_path(const char *text, void *path)
{
    text = skip_blanks(text);
    size_t length = strlen(text);
    while (length && is_blank(text[length - 1]))
        length--;
    if (is_one_of(text, OFF_WORDS " /dev/null"))
        length = 0;
    else if (is_one_of(text, ON_WORDS) || (length && strspn(text, "0123456789") == length))
        return "a path, or none; for a file of that very name, put ./ before it";
    return copy_path(text, length, path);
}

#define STDOUT_WORDS "stdout - /dev/stdout /dev/fd/1 /proc/self/fd/1"
#define STDERR_WORDS "stderr /dev/stderr /dev/fd/2 /proc/self/fd/2"

const char *parse_path_pattern(const char *text, void *path)
{
    if (is_one_of(text, STDOUT_WORDS " " STDERR_WORDS))
        return "the path of a file, or none";
    for (const char *at = strchr(text, '%'); at; at = strchr(at + 2, '%')) {
        bool variable = at[1] == 'q' && at[2] == '{' && at[3] != '}' && strchr(at, '}');
        if (!variable && !(at[1] && strchr("ephr%", at[1])))
            return "a path in which % begins %e, %p, %h, %r, %q{VAR} or %%";
    }
    return parse_path(text, path);
}

const char *parse_log(const char *text, void *path)
{
    if (is_one_of(text, STDOUT_WORDS))
        return parse_path("stdout", path);
    return is_one_of(text, STDERR_WORDS " " ON_WORDS) ? parse_path("stderr", path)
                                                      : parse_path_pattern(text, path);
}

const char *parse_stack_depth(const char *text, void *depth)
{
    return read_integer(text, 0, OPTION_MAX_STACK_DEPTH, depth) ? NULL : "a number from 0 to 256";
}

const char *parse_threads(const char *text, void *threads)
{
    if (is_one_of(text, "auto"))
        *(int *)threads = OPTION_AUTO_THREADS;
    else if (!read_integer(is_one_of(text, OFF_WORDS) ? "0" : text, 0, OPTION_MAX_THREADS, threads))
        return "auto, or a number from 0 to 16";
    return NULL;
}

const char *parse_exit_code(const char *text, void *code)
{
    return read_integer(text, 0, 255, code) ? NULL : "a number from 0 to 255";
}

const char *parse_signal(const char *text, void *signal_number)
{
    /* Not the signals that report a fault, stop the process or cannot be caught. */
    static const struct {
        const char *name;
        int number;
    } signals[] = {
        {OFF_WORDS, 0},    {"usr1", SIGUSR1},   {"usr2", SIGUSR2}, {"hup", SIGHUP}, {"int", SIGINT},
        {"quit", SIGQUIT}, {"term", SIGTERM},   {"alrm", SIGALRM}, {"urg", SIGURG}, {"pwr", SIGPWR},
        {"xcpu", SIGXCPU}, {"winch", SIGWINCH}, {"prof", SIGPROF},
    };
    const char *name = after_word(skip_blanks(text), "sig");
    int number = -1;
    read_integer(text, 0, SIGRTMAX, &number);
    for (size_t i = 0; i < COUNT(signals); i++)
        if (number == signals[i].number || is_one_of(name ? name : text, signals[i].name)) {
            *(int *)signal_number = signals[i].number;
            return NULL;
        }
    if (number < SIGRTMIN)
        return "a signal such as USR1, USR2 or HUP, a real-time signal's number, or none";
    *(int *)signal_number = number;
    return NULL;
}
