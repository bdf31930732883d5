/* `cupool run`: checks the settings, then becomes the program. With no process of ours left in
 * between, stdio, signals and the exit status are the program's own. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/cli/commands.h"
#include "tools/cli/environment.h"
#include "tools/cli/flags.h"
#include "tools/report/read/suppressions.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static const char USAGE[] =
    "usage: cupool run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs a program with its CUDA memory pooled and tracked, and reports on it at exit.\n"
    "\n";

/* The file is read again at exit, perhaps by a child that has changed its folder. */
static bool settle_suppressions(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        say_error("%s: suppressions are read again at exit, so they cannot come from a pipe", path);
        return false;
    }
    char *absolute = realpath(path, NULL);
    if (!absolute) {
        say_error("%s: %s", path, strerror(errno));
        return false;
    }
    struct arena *arena = arena_new();
    struct patterns patterns = {0};
    struct failure failure;
    bool sound = suppressions_read(absolute, &patterns, arena, &failure);
    if (sound)
        environment_set_option("SUPPRESS", absolute);
    else
        say_error("%s: %s", path, failure.message);
    arena_free(arena);
    free(absolute);
    return sound;
}

static bool prepare_environment(void)
{
    struct options options;
    if (!flags_read_options(&options) ||
        (options.suppress[0] && !settle_suppressions(options.suppress)))
        return false;
    bool tracks = options.mode == MODE_FULL || options.mode == MODE_TRACK;
    bool in_python = options.see_through || (tracks && (options.tensors || options.why));
    if (options.see_through)
        environment_see_through();
    return environment_preload() && (!in_python || environment_reach_python());
}

int run_command(int argc, char **argv)
{
    static const struct usage usage = {USAGE, NULL, true, true, 1, INT_MAX, "a program"};
    int status = flags_parse(&usage, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    if (!prepare_environment())
        return STATUS_FAILED;

    char **program = argv + optind;
    execvp(*program, program);
    int error = errno;
    bool searched = error == ENOENT && !strchr(*program, '/');
    say_error("%s: %s", *program, searched ? "command not found" : strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
