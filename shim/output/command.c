#include "shim/output/command.h"

#include "shim/output/identity.h"
#include "shim/output/job.h"
#include "shim/output/log.h"
#include "shim/system/exit.h"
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
    /* With debuginfod, the end of a job would wait for the network. Bash takes its options from the
     * last. */
    static const char *const prefixes[] = {
        "LD_PRELOAD=", "LD_AUDIT=", "DEBUGINFOD_URLS=", "SHELLOPTS="};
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

#define MAX_ARGUMENTS 7

static void list_arguments(const char **next, const char *flag, const char *value)
{
    *next++ = identity.command_path;
    *next++ = "explain";
    if (value) {
        *next++ = flag;
        *next++ = value;
    }
    if (identity.suppressions_path) {
        *next++ = "--suppress";
        *next++ = identity.suppressions_path;
    }
    *next = NULL;
}

struct streams {
    int output;
    char **environment;
};

static bool streams_open(struct streams *streams, int capture_fd, bool silent)
{
    streams->output = silent ? -1 : log_open();
    if (streams->output < 0)
        streams->output = file_keep_off_stdio(open("/dev/null", O_WRONLY | O_CLOEXEC));
    streams->environment = command_environment();
    return identity.command_path && streams->environment && streams->output >= 0 &&
           lseek(capture_fd, 0, SEEK_SET) == 0;
}

static void streams_close(const struct streams *streams)
{
    free(streams->environment);
    log_close(streams->output);
}

static enum explanation explain(int capture_fd, const char *flag, const char *value,
                                unsigned time_limit_s, bool silent)
{
    const char *arguments[MAX_ARGUMENTS];
    struct streams streams;
    int status = SPAWN_FAILED;
    list_arguments(arguments, flag, value);
    if (streams_open(&streams, capture_fd, silent))
        status = spawn_and_wait(&(struct spawn){(char *const *)arguments, streams.environment,
                                                capture_fd, streams.output, time_limit_s});
    streams_close(&streams);
    return status <= EXPLAINED_LEAKS ? (enum explanation)status : NOT_EXPLAINED;
}

/* The shell stays as the process, so its status is the program's even if the command cannot start.
 * A signal that the program would have handled must not end it. Its own "Killed", of the command,
 * is dropped: that would seem to speak of the program. */
void command_become_explainer(int capture_fd, const char *path, struct exit_statuses statuses,
                              const char *fallback)
{
    char script[256];
    const char *arguments[4 + MAX_ARGUMENTS] = {"/bin/sh", "-c", script, fallback};
    struct streams streams;
    snprintf(script, sizeof script,
             "trap : HUP INT QUIT TERM USR1 USR2 ALRM PIPE; "
             "exec 3>&2 2>/dev/null; (exec \"$@\" >&3 2>&3); "
             "case $? in 0) ;; 1) exit %d;; *) printf 'cupool: %%s\\n' \"$0\" >&3;; esac; exit %d",
             statuses.leaked, statuses.clean);
    list_arguments(arguments + 4, "--save", path);
    if (streams_open(&streams, capture_fd, job_will_report()) &&
        access(identity.command_path, X_OK) == 0)
        exit_into_shell((char *const *)arguments, streams.environment, capture_fd, streams.output);
    streams_close(&streams);
}

enum explanation command_explain_run(int capture_fd, const char *path)
{
    return explain(capture_fd, "--save", path, RUN_TIME_LIMIT_S, job_will_report());
}

enum explanation command_explain_event(int capture_fd, int event)
{
    char index[16];
    snprintf(index, sizeof index, "%d", event);
    return explain(capture_fd, "--event", index, EVENT_TIME_LIMIT_S, false);
}
