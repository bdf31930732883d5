#include "shim/output/identity.h"

#include "shim/options/settings.h"
#include "shim/system/files.h"
#include "shim/system/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAX_SETTINGS 32
#define DEFAULT_NAME "program"

struct identity identity;

static char *start_folder;
static const char *library_name;
static char program[NAME_MAX + 1], host[HOST_NAME_MAX + 1];
static struct setting given_settings[MAX_SETTINGS + 1];

static void note_settings(void)
{
    static union {
        struct size_option size;
        char path[PATH_MAX];
    } scratch;
    struct setting *next = given_settings;
    for (size_t i = 0; i < OPTION_COUNT && i < MAX_SETTINGS; i++) {
        char variable[64];
        snprintf(variable, sizeof variable, OPTION_PREFIX "%s", OPTION_TABLE[i].name);
        const char *value = getenv(variable);
        if (value && *value && !OPTION_TABLE[i].parse(value, &scratch) &&
            (next->value = strdup(value)))
            next++->name = OPTION_TABLE[i].name;
    }
}

void identity_note_start(void)
{
    const char *name = program_invocation_short_name;
    snprintf(program, sizeof program, "%s", name && *name ? name : DEFAULT_NAME);
    identity.process.pid = getpid();
    identity.process.program = program;
    identity.process.settings = given_settings;
    library_name = process_library_at(&identity);
    start_folder = getcwd(NULL, 0);
    note_settings();
}

/* The innermost launcher first: torchrun under Slurm has a rank of its own. */
static int find_rank(void)
{
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *text = getenv(variables[i]);
        char *end = NULL;
        long rank = text ? strtol(text, &end, 10) : -1;
        if (rank >= 0 && rank <= INT_MAX && end != text && !*end)
            return (int)rank;
    }
    return -1;
}

/* Writes what the pattern after a % stands for, and returns the pattern's last character. */
static const char *expand_one(FILE *out, const char *at)
{
    const struct process_identity *process = &identity.process;
    if (*at == 'e') {
        fputs(process->program, out);
    } else if (*at == 'p') {
        fprintf(out, "%d", process->pid);
    } else if (*at == 'h') {
        fputs(process->host, out);
    } else if (*at == 'r') {
        fprintf(out, "%d", process->rank < 0 ? 0 : process->rank);
    } else if (*at == 'q') {
        const char *end = strchr(at, '}');
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)(end - at - 2), at + 2);
        const char *value = getenv(name);
        fputs(value ? value : "", out);
        return end;
    } else {
        fputc(*at, out);
    }
    return at;
}

/* Frees `path`. */
static char *make_absolute(char *path)
{
    char *absolute;
    if (!path || *path == '/' || !start_folder ||
        asprintf(&absolute, "%s/%s", start_folder, path) < 0)
        return path;
    free(path);
    return absolute;
}

static char *expand(const char *pattern)
{
    if (!*pattern)
        return NULL;
    char *path = NULL;
    size_t size;
    FILE *out = open_memstream(&path, &size);
    if (!out)
        return NULL;
    for (const char *at = pattern; *at; at++)
        if (*at == '%')
            at = expand_one(out, at + 1);
        else
            fputc(*at, out);
    fclose(out);
    return make_absolute(path);
}

char *identity_find_beside_library(const char *relative)
{
    char *given = library_name ? make_absolute(strdup(library_name)) : NULL;
    char *library = given ? realpath(given, NULL) : NULL, *found = NULL;
    if (library) {
        *strrchr(library, '/') = '\0';
        if (asprintf(&found, "%s/../%s", library, relative) < 0)
            found = NULL;
    }
    free(given);
    free(library);
    return found;
}

static bool was_written_before_exec(const char *capture_path)
{
    char start[1024], pid[32];
    struct stat status;
    if (!capture_path || lstat(capture_path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mtime < process_start_time())
        return false;
    file_read_text(capture_path, start, sizeof start);
    snprintf(pid, sizeof pid, "\"pid\":%d,", identity.process.pid);
    return strstr(start, pid) != NULL;
}

/* A program that restarts by exec keeps its pid, and often its name. */
static void keep_files_from_before_exec(void)
{
    if (!was_written_before_exec(identity.capture_path))
        return;
    file_move_aside(identity.capture_path);
    if (identity.trace_path)
        file_move_aside(identity.trace_path);
}

void identity_settle(void)
{
    const struct options *options = &settings.options;
    gethostname(host, sizeof host - 1);
    identity.process.host = host;
    identity.process.pid = getpid();
    identity.process.rank = find_rank();
    identity.process.started = time(NULL);
    identity.capture_path = expand(options->output);
    identity.trace_path = expand(options->trace);
    if (strcmp(options->log, "stderr") != 0 && strcmp(options->log, "stdout") != 0)
        identity.log_path = expand(options->log);
    if (*options->suppress)
        identity.suppressions_path = make_absolute(strdup(options->suppress));
    identity.command_path = identity_find_beside_library("bin/cupool");
    identity.python_folder = identity_find_beside_library("share/cupool/python");
    if (settings.tracking)
        keep_files_from_before_exec();
}
