/* A preload that makes the C library fail, for callers in libcupool.so alone. TEST_FAULT is
 * "KIND FIRST LAST": those calls of that kind fail, counted from 1, and each leaves a file named
 * `injected`.
 *
 *   memory   whatever allocates          thread   pthread_create
 *   disk     writes to a named file      kill     the same, but SIGKILL comes half way through */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define FAILS(kind, error) fails(kind, error, __builtin_return_address(0))

/* dlsym may allocate, so these two cannot be looked up. */
extern void *__libc_malloc(size_t size);
extern void *__libc_calloc(size_t count, size_t size);

static bool is_in_cupool(const void *code)
{
    Dl_info module;
    return dladdr(code, &module) && strstr(module.dli_fname, "libcupool.so");
}

static bool fails(const char *kind, int error, const void *caller)
{
    static atomic_long calls;
    char *fault = getenv("TEST_FAULT");
    if (!fault || strncmp(fault, kind, strlen(kind)) != 0 || !is_in_cupool(caller))
        return false;
    long call = ++calls, first = strtol(fault + strlen(kind), &fault, 10);
    if (call < first || call > strtol(fault, NULL, 10))
        return false;
    close(open("injected", O_WRONLY | O_CREAT, 0600));
    errno = error;
    return true;
}

void *malloc(size_t size)
{
    return FAILS("memory", ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return FAILS("memory", ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return FAILS("memory", ENOMEM) ? NULL : NEXT(realloc)(old, size);
}

char *strdup(const char *text)
{
    return FAILS("memory", ENOMEM) ? NULL : NEXT(strdup)(text);
}

char *getcwd(char *buffer, size_t size)
{
    return FAILS("memory", ENOMEM) ? NULL : NEXT(getcwd)(buffer, size);
}

char *realpath(const char *path, char *resolved)
{
    return FAILS("memory", ENOMEM) ? NULL : NEXT(realpath)(path, resolved);
}

FILE *fopen(const char *path, const char *mode)
{
    return FAILS("memory", ENOMEM) ? NULL : NEXT(fopen)(path, mode);
}

FILE *open_memstream(char **text, size_t *size)
{
    return FAILS("memory", ENOMEM) ? NULL : NEXT(open_memstream)(text, size);
}

int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    return FAILS("memory", ENOMEM) ? ENOMEM : NEXT(pthread_getattr_np)(thread, attributes);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return FAILS("memory", ENOMEM) ? MAP_FAILED
                                   : NEXT(mmap)(address, size, protection, flags, fd, offset);
}

int asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = FAILS("memory", ENOMEM) ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    return FAILS("thread", EAGAIN) ? EAGAIN
                                   : NEXT(pthread_create)(thread, attributes, run, argument);
}

ssize_t write(int fd, const void *data, size_t size)
{
    struct stat file;
    bool on_disk = fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink;
    if (on_disk && FAILS("kill", 0)) {
        NEXT(write)(fd, data, size / 2);
        kill(getpid(), SIGKILL);
    }
    return on_disk && FAILS("disk", ENOSPC) ? -1 : NEXT(write)(fd, data, size);
}
