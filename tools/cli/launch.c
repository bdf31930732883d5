#include "tools/cli/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/cli/environment.h"
#include "tools/cli/flags.h"
#include "tools/report/read/suppressions.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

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

bool launch_prepare(struct options *options)
{
    if (!flags_read_options(options) ||
        (options->suppress[0] && !settle_suppressions(options->suppress)))
        return false;
    if (options->guard != GUARD_OFF && !options_guard(options)) {
        say_error("the guard needs the mode full");
        return false;
    }
    bool in_python =
        options->see_through || (options_track(options) && (options->tensors || options->why));
    if (options->see_through)
        environment_see_through();
    return environment_preload() && (!in_python || environment_reach_python());
}

int launch(char **program)
{
    execvp(*program, program);
    int error = errno;
    bool searched = error == ENOENT && !strchr(*program, '/');
    say_error("%s: %s", *program, searched ? "command not found" : strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
