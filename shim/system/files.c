#include "shim/system/files.h"

#include "shim/system/clock.h"
#include "shim/system/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int WRITE_SIGNALS[] = {SIGPIPE, SIGXFSZ};
#define WRITE_SIGNAL_COUNT (sizeof WRITE_SIGNALS / sizeof *WRITE_SIGNALS)

void quiet_begin(struct quiet *quiet)
{
    sigset_t signals;
    assert_may_block();
    quiet->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &quiet->cancel_state);
    sigemptyset(&signals);
    for (size_t i = 0; i < WRITE_SIGNAL_COUNT; i++)
        sigaddset(&signals, WRITE_SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &quiet->mask);
    sigpending(&quiet->pending);
}

void quiet_end(const struct quiet *quiet)
{
    sigset_t pending, ours;
    sigpending(&pending);
    for (size_t i = 0; i < WRITE_SIGNAL_COUNT; i++)
        if (sigismember(&pending, WRITE_SIGNALS[i]) &&
            !sigismember(&quiet->pending, WRITE_SIGNALS[i])) {
            sigemptyset(&ours);
            sigaddset(&ours, WRITE_SIGNALS[i]);
            sigtimedwait(&ours, NULL, &(struct timespec){0});
        }
    pthread_sigmask(SIG_SETMASK, &quiet->mask, NULL);
    pthread_setcancelstate(quiet->cancel_state, NULL);
    errno = quiet->saved_errno;
}

int file_keep_off_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

int file_open_output(const char *path, int flags)
{
    int fd = open(path, flags | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0666);
    if (fd >= 0)
        fcntl(fd, F_SETFL, flags & O_APPEND);
    return file_keep_off_stdio(fd);
}

int file_write_all(int fd, const char *data, size_t size)
{
    while (size) {
        ssize_t written = write(fd, data, size);
        if (written > 0) {
            data += written;
            size -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            return written ? errno : EIO;
        }
    }
    return 0;
}

size_t file_read_text(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    if (length < 0)
        length = 0;
    text[length] = '\0';
    return (size_t)length;
}

int file_replace(const char *path, int (*fill)(int fd, void *argument), void *argument)
{
    struct stat existing;
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        errno = S_ISDIR(existing.st_mode) ? EISDIR : EEXIST; /* a device, pipe or link stays */
        return -1;
    }
    char *draft;
    if (asprintf(&draft, "%s.%" PRIx64 ".tmp", path, clock_monotonic()) < 0)
        return -1;
    int fd = file_open_output(draft, O_RDWR | O_EXCL);
    int error = fd < 0 ? errno : fill(fd, argument);
    if (!error && rename(draft, path) != 0)
        error = errno;
    if (error && fd >= 0) {
        unlink(draft);
        close(fd);
    }
    free(draft);
    errno = error;
    return error ? -1 : fd;
}

void file_move_aside(const char *path)
{
    const char *slash = strrchr(path, '/'), *dot = strrchr(slash ? slash : path, '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    struct stat existing;
    char *other;
    bool taken = lstat(path, &existing) == 0 && S_ISREG(existing.st_mode);
    for (int n = 1; taken && asprintf(&other, "%.*s.%d%s", stem, path, n, path + stem) >= 0; n++) {
        taken = lstat(other, &existing) == 0;
        if (!taken)
            rename(path, other);
        free(other);
    }
}
