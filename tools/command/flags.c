/* Flags become variables, so the library and the command read one set of settings. */
#include "tools/command/flags.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shim/options/values.h"
#include "tools/command/command.h"
#include "tools/command/environment.h"

void flag_name(const struct option_row *row, char name[FLAG_NAME_MAX])
{
    snprintf(name, FLAG_NAME_MAX, "--%s", row->name);
    for (char *c = name; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
}

bool flag_is_switch(const struct option_row *row)
{
    return row->parse == parse_switch;
}

bool flag_is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

int usage_only(const char *usage, const char *argument)
{
    bool asked = flag_is_help(argument);
    fputs(usage, asked ? stdout : stderr);
    return asked ? 0 : STATUS_FAILED;
}

enum flag_result flag_take_value(char ***cursor, const char *name, const char **value)
{
    const char *argument = **cursor;
    size_t length = strlen(name);
    if (strncmp(argument, name, length) != 0 || (argument[length] && argument[length] != '='))
        return FLAG_OTHER;
    bool joined = argument[length] == '=';
    *value = joined ? argument + length + 1 : (*cursor)[1];
    if (!*value || !**value || (!joined && strncmp(*value, "--", 2) == 0)) {
        say_error("%s needs a value", name);
        return FLAG_BAD;
    }
    *cursor += joined ? 1 : 2;
    return FLAG_TAKEN;
}

static enum flag_result take_row(char ***cursor, const struct option_row *row)
{
    char name[FLAG_NAME_MAX];
    flag_name(row, name);
    const char *value = "1";
    if (flag_is_switch(row) && strcmp(**cursor, name) == 0) {
        ++*cursor;
    } else {
        enum flag_result result = flag_take_value(cursor, name, &value);
        if (result != FLAG_TAKEN)
            return result;
    }

    struct options scratch;
    const char *expected = options_set(&scratch, row, value);
    if (expected) {
        say_error("%s=%s: expected %s", name, value, expected);
        return FLAG_BAD;
    }
    environment_set_option(row->name, value);
    return FLAG_TAKEN;
}

enum flag_result flag_take_option(char ***cursor, const char *command)
{
    if (***cursor != '-' || strcmp(**cursor, "-") == 0)
        return FLAG_OTHER;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        enum flag_result result = take_row(cursor, &OPTION_TABLE[i]);
        if (result != FLAG_OTHER)
            return result;
    }
    say_error("unknown flag %s; see `cupool %s --help`", **cursor, command);
    return FLAG_BAD;
}

static void say_bad_variable(const char *problem, void *unused)
{
    (void)unused;
    say_error("%s", problem);
}

bool flags_read_options(struct options *options)
{
    return options_read(options, environ, say_bad_variable, NULL) == 0;
}
