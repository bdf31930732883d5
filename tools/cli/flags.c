#include "tools/cli/flags.h"

#include "tools/base/arena.h"
#include "tools/base/text.h"
#include "tools/cli/environment.h"
#include "tools/cli/help.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What getopt_long returns for a flag's index, and for that of a row of the option table. */
enum { FIRST_FLAG = 256, FIRST_OPTION = 512 };

const char *parse_text(const char *text, void *field)
{
    *(const char **)field = text;
    return NULL;
}

const char *parse_number(const char *text, void *field)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0 || value > INT_MAX)
        return "a number";
    *(int *)field = (int)value;
    return NULL;
}

const char *parse_choice(const char *text, const char *const *names, int *index)
{
    static char choices[256];
    size_t used = 0;
    for (size_t i = 0; names[i] && used < sizeof choices; i++)
        used += (size_t)snprintf(choices + used, sizeof choices - used, "%s%s",
                                 !i             ? ""
                                 : names[i + 1] ? ", "
                                                : " or ",
                                 names[i]);
    *index = name_index(text, names);
    return *index < 0 ? choices : NULL;
}

/* getopt_long's table. Letters are added to `letters`. */
static struct option *list_flags(const struct usage *usage, struct arena *arena, char *letters)
{
    struct option *list = NULL;
    size_t count = 0;
    for (int i = 0; usage->flags && usage->flags[i].name; i++) {
        const struct flag *flag = &usage->flags[i];
        *APPEND(arena, list, count) =
            (struct option){flag->name, flag->parse != NULL, NULL, FIRST_FLAG + i};
        if (flag->letter)
            sprintf(letters + strlen(letters), "%c%s", flag->letter, flag->parse ? ":" : "");
    }
    for (int i = 0; usage->takes_options && i < (int)OPTION_COUNT; i++) {
        const struct option_row *row = &OPTION_TABLE[i];
        *APPEND(arena, list, count) = (struct option){
            arena_intern(arena, option_flag(row).text + strlen("--")),
            option_is_switch(row) ? optional_argument : required_argument, NULL, FIRST_OPTION + i};
    }
    *APPEND(arena, list, count) = (struct option){"help", no_argument, NULL, 'h'};
    *APPEND(arena, list, count) = (struct option){0};
    return list;
}

static int refuse(char **argv, const char *typed, bool lacks_value)
{
    if (lacks_value)
        say_error("%.*s needs a value", (int)strcspn(typed, "="), typed);
    else
        say_error("unknown flag %s; see `cupool %s --help`", typed, argv[0]);
    return STATUS_FAILED;
}

static int check_value(const char *typed, bool separate, const char *expected)
{
    if (expected)
        say_error("%s%s%s: expected %s", typed, separate ? " " : "", separate ? optarg : "",
                  expected);
    return expected ? STATUS_FAILED : FLAGS_PARSED;
}

static int take_flag(const struct usage *usage, int code, const char *typed, bool separate)
{
    const struct flag *flag = usage->flags + (code >= FIRST_FLAG ? code - FIRST_FLAG : 0);
    while (code < FIRST_FLAG && flag->letter != code)
        flag++;
    if (!flag->parse)
        *(bool *)flag->field = true;
    return check_value(typed, separate, flag->parse ? flag->parse(optarg, flag->field) : NULL);
}

/* A long job should not start on a guess, so an option is neither abbreviated nor left empty. */
static int take_option(const struct option_row *row, char **argv, const char *typed, bool separate)
{
    struct options scratch;
    const char *value = optarg ? optarg : "1";
    if (!starts_with(typed, option_flag(row).text))
        return refuse(argv, typed, false);
    if (!*value || (separate && starts_with(value, "--")))
        return refuse(argv, typed, true);
    environment_set_option(row->name, value);
    return check_value(typed, separate, options_set(&scratch, row, value));
}

static int take(const struct usage *usage, int code, char **argv)
{
    bool separate = optarg && optarg == argv[optind - 1];
    const char *typed = argv[optind - 1 - separate];
    if (code == '?' && optopt && optopt < FIRST_FLAG && !starts_with(typed, "--"))
        return refuse(argv, (char[]){'-', (char)optopt, '\0'}, false);
    if (code == '?' || code == ':')
        return refuse(argv, typed, code == ':');
    if (code >= FIRST_OPTION)
        return take_option(&OPTION_TABLE[code - FIRST_OPTION], argv, typed, separate);
    if (code != 'h')
        return take_flag(usage, code, typed, separate);
    fputs(usage->help, stdout);
    if (usage->takes_program)
        help_print_options();
    return 0;
}

int flags_parse(const struct usage *usage, int argc, char **argv)
{
    struct arena *arena = arena_new();
    char letters[64] = "+:h";
    const struct option *list = list_flags(usage, arena, letters);
    int status = FLAGS_PARSED, code;
    optind = 0;
    while (status == FLAGS_PARSED &&
           (code = getopt_long(argc, argv, letters + !usage->takes_program, list, NULL)) != -1)
        status = take(usage, code, argv);
    arena_free(arena);
    if (status != FLAGS_PARSED ||
        (argc - optind >= usage->min_operands && argc - optind <= usage->max_operands))
        return status;
    say_error("%s needs %s; see `cupool %s --help`", argv[0],
              usage->operands ? usage->operands : "no arguments", argv[0]);
    return STATUS_FAILED;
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
