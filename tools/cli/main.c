/* The cupool command: picks the subcommand, and holds the smallest ones. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/cli/help.h"
#include "tools/cli/layout.h"

static int path_command(int argc, char **argv);
static int help_command(int argc, char **argv);

static const struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL: not for people */
} SUBCOMMANDS[] = {
    {"run", run_command, "run a program with its CUDA memory pooled and tracked"},
    {"check", check_command, "run a job to its end, report once, and fail on a finding: for CI"},
    {"report", report_command, "show the leaks and the busiest sites of captures"},
    {"diff", diff_command, "show what changed between two captures"},
    {"replay", replay_command, "run a trace through the pool with any settings, with no GPU"},
    {"doctor", doctor_command, "list the devices, and try what works on this machine"},
    {"path", path_command, "print the library's path, for LD_PRELOAD"},
    {"help", help_command, "explain a command, or with `help options` the settings"},
    {"explain", explain_command, NULL},
};

enum { SUBCOMMAND_COUNT = sizeof SUBCOMMANDS / sizeof *SUBCOMMANDS };

static void print_usage(FILE *out)
{
    fputs("cupool is a caching pool and leak tracker for unmodified CUDA programs.\n\n"
          "usage: cupool COMMAND [ARGUMENT...]\n"
          "       cupool --version\n\n",
          out);
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++)
        if (SUBCOMMANDS[i].summary)
            fprintf(out, "  %-8s %s\n", SUBCOMMANDS[i].name, SUBCOMMANDS[i].summary);
    fputs("\nTo begin:  cupool run python train.py\n", out);
}

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++)
        if (strcmp(argv[0], SUBCOMMANDS[i].name) == 0)
            return SUBCOMMANDS[i].run(argc, argv);
    say_error("unknown command %s; see `cupool --help`", argv[0]);
    return STATUS_FAILED;
}

static int path_command(int argc, char **argv)
{
    static const struct usage usage = {
        .help = "usage: cupool path\n\n"
                "Prints the library's path, as in:  LD_PRELOAD=$(cupool path) PROGRAM\n"};
    int status = flags_parse(&usage, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    char *library = layout_find(LAYOUT_LIBRARY);
    if (!library)
        return STATUS_FAILED;
    puts(library);
    free(library);
    return 0;
}

static int help_command(int argc, char **argv)
{
    if (argc < 2 || asks_for_help(argv[1])) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(argv[1], "options") == 0) {
        help_print_options();
        return 0;
    }
    char flag[] = "--help";
    return dispatch(2, (char *[]){argv[1], flag, NULL});
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return STATUS_FAILED;
    }
    int status = 0;
    if (asks_for_help(argv[1]))
        print_usage(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("cupool " CUPOOL_VERSION);
    else
        status = dispatch(argc - 1, argv + 1);

    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout))) {
        say_error("cannot write the output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return status;
}
