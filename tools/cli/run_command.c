/* `cupool run`: checks the settings, then becomes the program. With no process of ours left in
 * between, stdio, signals and the exit status are the program's own. */
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/cli/launch.h"

static const char USAGE[] =
    "usage: cupool run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs a program with its CUDA memory pooled and tracked, and reports on it at exit.\n"
    "\n";

int run_command(int argc, char **argv)
{
    static const struct usage usage = {USAGE, NULL, true, true, 1, INT_MAX, "a program"};
    int status = flags_parse(&usage, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    struct options options;
    return launch_prepare(&options) ? launch(argv + optind) : STATUS_FAILED;
}
