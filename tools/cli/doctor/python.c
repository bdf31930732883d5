/* Has the Python on PATH allocate under the preload, and looks for its line in the capture. */
#include <errno.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/commands.h"
#include "tools/cli/doctor/probes.h"
#include "tools/cli/environment.h"

enum { ALLOCATING_LINE = 5, STATUS_NO_PYTHON = 127 };

static const char SCRIPT[] =
    "import ctypes as c\n"
    "cuda, context, block = c.CDLL('libcuda.so.1'), c.c_void_p(), c.c_uint64()\n"
    "def allocate():\n"
    "    cuda.cuCtxSetCurrent(context)\n"
    "    return cuda.cuMemAlloc_v2(c.byref(block), c.c_size_t(4096))\n"
    "cuda.cuInit(0)\n"
    "cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0)\n"
    "raise SystemExit(allocate() != 0)\n";

static int run_script(void)
{
    pid_t child = fork();
    if (child == 0) {
        execlp("python3", "python3", "-I", "-c", SCRIPT, (char *)NULL);
        execlp("python", "python", "-I", "-c", SCRIPT, (char *)NULL);
        _exit(STATUS_NO_PYTHON);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static bool has_the_frame(json_t *capture)
{
    size_t i;
    json_t *frame;
    json_array_foreach (json_object_get(capture, "frames"), i, frame) {
        const char *function = json_string_value(json_object_get(frame, "function"));
        if (function && strcmp(function, "allocate") == 0 &&
            json_integer_value(json_object_get(frame, "line")) == ALLOCATING_LINE)
            return true;
    }
    return false;
}

static const char *text_or(json_t *value, const char *otherwise)
{
    return json_is_string(value) ? json_string_value(value) : otherwise;
}

void probe_python(void)
{
    const char *base = getenv("TMPDIR");
    char *folder = format_text("%s/cupool-doctor-XXXXXX", base && *base ? base : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) != 0)
        conclude(OUTCOME_NOT_TRIED, "%s: %s", folder, strerror(errno));
    environment_set_option("OUTPUT", "capture.json");
    int status = run_script();
    json_t *capture = json_load_file("capture.json", 0, NULL);
    unlink("capture.json");
    rmdir(folder);
    free(folder);

    if (status == STATUS_NO_PYTHON)
        conclude(OUTCOME_NOT_TRIED, "no Python on PATH");
    if (status != 0 || !capture)
        conclude(OUTCOME_FAILS, "the script ended with status %d and left %s capture", status,
                 capture ? "a" : "no");
    if (!has_the_frame(capture))
        conclude(OUTCOME_FAILS, "%s",
                 text_or(json_array_get(json_object_get(capture, "notices"), 0),
                         "the capture lacks the script's line; reports will show native frames"));
    conclude(OUTCOME_WORKS, "an allocation in Python %s was traced to its line",
             text_or(json_object_get(json_object_get(capture, "process"), "python"), "3"));
}
