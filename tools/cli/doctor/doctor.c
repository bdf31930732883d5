/* `cupool doctor`: runs each probe in a child, so that a crash or a hang is a finding too. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/commands.h"
#include "tools/cli/doctor/probes.h"
#include "tools/cli/environment.h"
#include "tools/cli/flags.h"

enum { PATIENCE_SECONDS = 60, FINDING_MAX = 16384, FINDING_COLUMN = 24 };

static const char USAGE[] =
    "usage: cupool doctor\n"
    "\n"
    "Lists the driver and its devices, and tries each of cupool's features here.\n"
    "The status is 1 if pooling and tracking cannot work; optional features do not count.\n";

static const struct check {
    const char *name;
    void (*probe)(void);
    bool essential, preloaded;
    bool needs_gpu; /* and with it every essential check above */
    const char *free_mode;
} CHECKS[] = {
    {"driver", probe_driver, .essential = true},
    {"library", probe_library, .essential = true, .preloaded = true},
    {"hooks", probe_hooks, .essential = true, .preloaded = true, .needs_gpu = true},
    {"Python frames", probe_python, .preloaded = true, .needs_gpu = true},
    {"fence", probe_fence, .preloaded = true, .needs_gpu = true, .free_mode = "fence"},
    {"userfaultfd", probe_userfaultfd, .preloaded = true},
    {"settings", probe_settings, .essential = true},
};

enum { CHECK_COUNT = sizeof CHECKS / sizeof *CHECKS };

void conclude(enum outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
    /* A driver left in a bad state may hang in its exit handlers. */
    _exit(outcome);
}

void probe_settings(void)
{
    struct options options;
    if (!flags_read_options(&options))
        conclude(OUTCOME_FAILS, "`cupool run` refuses to start with these.");
    conclude(OUTCOME_WORKS, "no " OPTION_PREFIX " variable is bad or unknown");
}

/* The user's own settings could switch off what is being tried. */
static bool preload_with_defaults(const struct check *check)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        environment_set_option(OPTION_TABLE[i].name, "");
    environment_set_option("OUTPUT", "none");
    environment_set_option("LOG", "none");
    environment_set_option("DECAY", "off");
    if (check->free_mode)
        environment_set_option("FREE", check->free_mode);
    return environment_preload();
}

static _Noreturn void become_probe(const struct check *check, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (check->preloaded && !preload_with_defaults(check))
        _exit(OUTCOME_FAILS);
    execl("/proc/self/exe", "cupool", "doctor", "--probe", check->name, (char *)NULL);
    conclude(OUTCOME_FAILS, "cannot start the probe: %s", strerror(errno));
}

/* False if the child fell silent for too long. */
static bool read_finding(int input, char finding[FINDING_MAX])
{
    size_t length = 0;
    while (poll(&(struct pollfd){input, POLLIN, 0}, 1, PATIENCE_SECONDS * 1000) == 1) {
        ssize_t count = read(input, finding + length, FINDING_MAX - 1 - length);
        if (count <= 0)
            return true;
        length += (size_t)count;
    }
    return false;
}

static enum outcome try_in_child(const struct check *check, char finding[FINDING_MAX])
{
    int ends[2];
    fflush(stdout);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        snprintf(finding, FINDING_MAX, "cannot start a process: %s", strerror(errno));
        return OUTCOME_FAILS;
    }
    if (child == 0)
        become_probe(check, ends[1]);
    close(ends[1]);
    bool answered = read_finding(ends[0], finding);
    close(ends[0]);
    if (!answered)
        kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);

    size_t length = strlen(finding);
    if (!answered)
        snprintf(finding + length, FINDING_MAX - length, "no answer in %d s", PATIENCE_SECONDS);
    else if (WIFSIGNALED(status))
        snprintf(finding + length, FINDING_MAX - length, "crashed: %s",
                 strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == OUTCOME_WORKS || WEXITSTATUS(status) == OUTCOME_NOT_TRIED)
        return WEXITSTATUS(status);
    return OUTCOME_FAILS;
}

static void print_finding(const struct check *check, enum outcome outcome, char *finding)
{
    const char *failed = check->essential ? "FAILED" : "no";
    int used = printf("%-14s %s", check->name,
                      outcome == OUTCOME_WORKS   ? "ok"
                      : outcome == OUTCOME_FAILS ? failed
                                                 : "skipped");
    char *rest;
    for (char *line = strtok_r(finding, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        printf("%*s%s\n", FINDING_COLUMN - used, "", line);
        used = 0;
    }
    if (used)
        putchar('\n');
}

static int run_checks(void)
{
    /* If it came in ignored, the children's statuses would be lost. */
    signal(SIGCHLD, SIG_DFL);
    const char *first_failure = NULL;
    for (const struct check *check = CHECKS; check < CHECKS + CHECK_COUNT; check++) {
        char finding[FINDING_MAX] = "";
        enum outcome outcome = OUTCOME_NOT_TRIED;
        if (check->needs_gpu && first_failure)
            snprintf(finding, sizeof finding, "needs the %s", first_failure);
        else
            outcome = try_in_child(check, finding);
        print_finding(check, outcome, finding);
        if (check->essential && outcome != OUTCOME_WORKS && !first_failure)
            first_failure = check->name;
    }
    return first_failure ? 1 : 0;
}

int doctor_command(int argc, char **argv)
{
    const char *probe = "";
    const struct flag flags[] = {{"probe", parse_text, &probe, 0}, {0}};
    int status = flags_parse(&(struct usage){.help = USAGE, .flags = flags}, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    for (size_t i = 0; i < CHECK_COUNT; i++)
        if (strcmp(probe, CHECKS[i].name) == 0)
            CHECKS[i].probe();
    return run_checks();
}
