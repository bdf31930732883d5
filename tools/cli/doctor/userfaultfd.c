/* Has the registration cache's own page watch see each kind of change. */
#include "shim/system/page_watch.h"
#include "tools/cli/doctor/probes.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void require(bool done, const char *step, const char *cause)
{
    if (!done)
        conclude(OUTCOME_FAILS,
                 "%s: %s\n"
                 "--max-cached-registered will cache nothing. It needs Linux 5.11 or later\n"
                 "and, in a container, a seccomp profile that allows userfaultfd.",
                 step, cause);
}

void probe_userfaultfd(void)
{
    static const char *const changes[] = {"madvise", "munmap", "mremap"};
    int error = page_watch_start();
    require(!error, "userfaultfd", strerror(error));
    size_t size = (size_t)getpagesize();
    for (int i = 0; i < 3; i++) {
        char *page = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        int watch = page == MAP_FAILED ? NOT_WATCHED : page_watch_add((uintptr_t)page, size);
        require(watch != NOT_WATCHED, "write-protect mode", strerror(errno));
        page_watch_probe(watch);
        require(!page_watch_is_stale(watch), "UFFDIO_WRITEPROTECT", strerror(errno));
        if (i == 0)
            madvise(page, size, MADV_DONTNEED);
        else if (i == 1)
            munmap(page, size);
        else
            mremap(page, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page + size);
        page_watch_catch_up();
        require(page_watch_is_stale(watch), changes[i], "no event came");
        page_watch_retire(watch);
        page_watch_sweep();
    }
    conclude(OUTCOME_WORKS,
             "it reports munmap, madvise and mremap, so registrations can be cached");
}
