#include "shim/output/log.h"

#include "shim/options/settings.h"
#include "shim/output/identity.h"
#include "shim/system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "cupool: "

static struct stat first_stderr;
static bool had_stderr;

void log_note_start(void)
{
    had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
}

/* A program that closes standard error gets that number back for its next file or connection,
 * which must not receive a report. */
static bool stderr_is_for_messages(void)
{
    struct stat now;
    if (!had_stderr || fstat(STDERR_FILENO, &now) != 0)
        return false;
    if (now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino)
        return true;
    return S_ISFIFO(now.st_mode) || isatty(STDERR_FILENO) ||
           fcntl(STDERR_FILENO, F_GETFL) & O_APPEND;
}

static int open_stderr(void)
{
    return stderr_is_for_messages() ? STDERR_FILENO : -1;
}

int log_open(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!*settings.options.log)
        return -1;
    if (strcmp(settings.options.log, "stdout") == 0)
        return STDOUT_FILENO;
    if (!identity.log_path)
        return open_stderr();
    int fd = file_open_output(identity.log_path, O_WRONLY | O_APPEND);
    if (fd >= 0)
        return fd;
    const char *cause = strerror(errno);
    fd = open_stderr();
    if (fd >= 0 && !atomic_flag_test_and_set(&warned))
        dprintf(fd, PREFIX "cannot write the log %s: %s; using standard error\n", identity.log_path,
                cause);
    return fd;
}

void log_close(int fd)
{
    if (fd > STDERR_FILENO)
        close(fd);
}

void log_line(const char *format, ...)
{
    char line[1024] = PREFIX;
    struct quiet quiet;
    va_list arguments;
    quiet_begin(&quiet);
    va_start(arguments, format);
    vsnprintf(line + strlen(PREFIX), sizeof line - strlen(PREFIX), format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length++] = '\n';
    int fd = log_open();
    if (fd >= 0)
        file_write_all(fd, line, length);
    log_close(fd);
    quiet_end(&quiet);
}
