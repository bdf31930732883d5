#include "tools/base/files.h"

#include "tools/base/arena.h"
#include "tools/base/format.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char not_text[] = "not a text file";

bool fail(struct failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    return false;
}

struct buffer {
    char *bytes; /* followed by a zero */
    size_t size;
};

static bool is_utf16(const struct buffer *buffer)
{
    return starts_with(buffer->bytes, "\xff\xfe") || starts_with(buffer->bytes, "\xfe\xff");
}

static bool read_all(int fd, size_t limit, struct buffer *buffer, struct failure *failure)
{
    struct stat status;
    size_t expected = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    size_t capacity = 0;
    while (expected <= limit && buffer->size <= limit) {
        if (buffer->size == capacity) {
            capacity = capacity ? 2 * capacity : 64 << 10;
            capacity = capacity > limit ? limit + 1 : capacity;
            buffer->bytes = must_have(realloc(buffer->bytes, capacity + 1));
        }
        char *end = buffer->bytes + buffer->size;
        ssize_t got = read(fd, end, capacity - buffer->size);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail(failure, "%s", strerror(errno));
        end[got] = '\0';
        buffer->size += (size_t)got;
        if (got == 0)
            return true;
        if (strlen(end) < (size_t)got && !is_utf16(buffer))
            return starts_with(buffer->bytes, "\x1f\x8b")
                       ? fail(failure, "compressed with gzip: unpack it first")
                       : fail(failure, not_text);
    }
    return fail(failure, "larger than the limit of %s", human_bytes(limit).text);
}

/* PowerShell and Notepad save text as UTF-16. */
static bool convert_utf16(struct buffer *buffer, struct failure *failure)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return fail(failure, "in UTF-16: save it as UTF-8");
    size_t in_left = buffer->size, out_left = in_left / 2 * 3;
    char *converted = must_have(calloc(1, out_left + 1));
    char *in = buffer->bytes, *out = converted;
    bool whole = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    free(buffer->bytes);
    *buffer = (struct buffer){converted, (size_t)(out - converted)};
    return (whole && strlen(converted) == buffer->size) || fail(failure, not_text);
}

char *read_text(const char *path, size_t limit, struct failure *failure)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail(failure, "%s", strerror(errno));
        return NULL;
    }
    struct buffer buffer = {must_have(calloc(1, 1)), 0};
    bool good = read_all(fd, limit, &buffer, failure) &&
                (!is_utf16(&buffer) || convert_utf16(&buffer, failure));
    close(fd);
    if (!good) {
        free(buffer.bytes);
        return NULL;
    }
    if (starts_with(buffer.bytes, "\xef\xbb\xbf"))
        memmove(buffer.bytes, buffer.bytes + 3, buffer.size - 2);
    return buffer.bytes;
}

int open_regular_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static mode_t default_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

bool replace_file(const char *path, bool (*fill)(FILE *, const void *), const void *argument,
                  struct failure *failure)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0 && !S_ISLNK(old.st_mode);
    if (exists && !S_ISREG(old.st_mode))
        return fail(failure, "not a regular file");

    char temporary[PATH_MAX];
    int folder_length = (int)(base_name(path) - path);
    if (snprintf(temporary, sizeof temporary, "%.*s.cupool.XXXXXX", folder_length, path) >=
        (int)sizeof temporary)
        return fail(failure, "%s", strerror(ENAMETOOLONG));
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return fail(failure, "%s", strerror(errno));
    fchmod(fd, exists && old.st_uid == geteuid() ? old.st_mode & 0777 : default_mode());

    FILE *file = must_have(fdopen(fd, "w"));
    bool written = fill(file, argument) && !ferror(file);
    if (fclose(file) == 0 && written && rename(temporary, path) == 0)
        return true;
    fail(failure, "%s", strerror(errno));
    unlink(temporary);
    return false;
}
