/* Asks of userfaultfd all that the registration cache does, and waits for each kind of event. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/system/userfaultfd.h"
#include "tools/cli/doctor/probes.h"

static void require(bool done, const char *step)
{
    if (!done)
        conclude(OUTCOME_FAILS,
                 "%s: %s\n"
                 "--max-cached-registered will cache nothing. It needs Linux 5.11 or later\n"
                 "and, in a container, a seccomp profile that allows userfaultfd.",
                 step, strerror(errno));
}

/* On a thread of its own, since each call blocks until its event has been read. */
static void *disturb(void *pages)
{
    size_t page = (size_t)getpagesize();
    char *first = pages;
    madvise(first, page, MADV_DONTNEED);
    munmap(first + page, page);
    mremap(first + 2 * page, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, first + 4 * page);
    return NULL;
}

static void await_event(int descriptor, uint8_t event, const char *step)
{
    struct uffd_msg message = {0};
    while (message.event != event) {
        errno = ETIMEDOUT;
        require(poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 5000) == 1 &&
                    read(descriptor, &message, sizeof message) == sizeof message,
                step);
    }
}

void probe_userfaultfd(void)
{
    int descriptor = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY);
    require(descriptor >= 0, "userfaultfd");
    struct uffdio_api api = {.api = UFFD_API,
                             .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                                         UFFD_FEATURE_EVENT_REMAP};
    require(ioctl(descriptor, UFFDIO_API, &api) == 0, "asking for events");

    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 5 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED, "mmap");
    memset(pages, 1, 3 * page);
    struct uffdio_range range = {(uintptr_t)pages, 3 * page};
    struct uffdio_register watch = {.range = range, .mode = UFFDIO_REGISTER_MODE_WP};
    require(ioctl(descriptor, UFFDIO_REGISTER, &watch) == 0, "write-protect mode");
    struct uffdio_writeprotect probe = {.range = range};
    require(ioctl(descriptor, UFFDIO_WRITEPROTECT, &probe) == 0, "UFFDIO_WRITEPROTECT");

    pthread_t thread;
    errno = pthread_create(&thread, NULL, disturb, pages);
    require(errno == 0, "starting a thread");
    await_event(descriptor, UFFD_EVENT_REMOVE, "the event for madvise");
    await_event(descriptor, UFFD_EVENT_UNMAP, "the event for munmap");
    await_event(descriptor, UFFD_EVENT_REMAP, "the event for mremap");
    close(descriptor);
    pthread_join(thread, NULL);
    conclude(OUTCOME_WORKS,
             "it reports munmap, madvise and mremap, so registrations can be cached");
}
