#include "shim/output/command.h"

#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/system/files.h"
#include "shim/system/spawn.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUN_TIME_LIMIT_S 60
#define EVENT_TIME_LIMIT_S 15

static bool is_withheld(const char *entry)
{
    /* With debuginfod, the end of a job would wait for the network. */
    static const char *const prefixes[] = {"LD_PRELOAD=", "LD_AUDIT=", "DEBUGINFOD_URLS="};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(entry, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static char **command_environment(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof *environment);
    for (size_t i = 0; environment && i < count && environ[i]; i++)
        if (!is_withheld(environ[i]))
            environment[kept++] = environ[i];
    return environment;
}

static enum explanation explain(int capture_fd, const char *flag, const char *value,
                                unsigned time_limit_s)
{
    const char *arguments[7] = {identity.command_path, "explain"}, **next = arguments + 2;
    if (value) {
        *next++ = flag;
        *next++ = value;
    }
    if (identity.suppressions_path) {
        *next++ = "--suppress";
        *next = identity.suppressions_path;
    }
    int output = log_open();
    if (output < 0)
        output = file_keep_off_stdio(open("/dev/null", O_WRONLY | O_CLOEXEC));
    char **environment = command_environment();
    int status = SPAWN_FAILED;
    if (identity.command_path && environment && output >= 0 && lseek(capture_fd, 0, SEEK_SET) == 0)
        status = spawn_and_wait(&(struct spawn){(char *const *)arguments, environment, capture_fd,
                                                output, time_limit_s});
    free(environment);
    log_close(output);
    return status <= EXPLAINED_LEAKS ? (enum explanation)status : NOT_EXPLAINED;
}

enum explanation command_explain_run(int capture_fd, const char *path)
{
    return explain(capture_fd, "--save", path, RUN_TIME_LIMIT_S);
}

enum explanation command_explain_event(int capture_fd, int event)
{
    char index[16];
    snprintf(index, sizeof index, "%d", event);
    return explain(capture_fd, "--event", index, EVENT_TIME_LIMIT_S);
}
