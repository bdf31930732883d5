#include "shim/system/page_watch.h"

#include "shim/system/files.h"
#include "shim/system/lock.h"
#include "shim/system/process.h"
#include "shim/system/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What the oldest kernel headers that the project builds with lack. */
#ifndef UFFD_USER_MODE_ONLY
#define UFFD_USER_MODE_ONLY 1
#endif
#ifndef UFFDIO_WRITEPROTECT
struct uffdio_writeprotect {
    struct uffdio_range range;
    __u64 mode;
};
#define UFFDIO_WRITEPROTECT _IOWR(UFFDIO, 0x06, struct uffdio_writeprotect)
#endif

/* Whole pages; free while `end` is 0. The watcher reads these without the lock. */
struct slot {
    _Atomic uintptr_t start, end;
    atomic_bool stale, retired;
};

static struct {
    struct lock lock; /* for adding and removing */
    atomic_int fd;
    struct stat identity;
    /* munmap returns as soon as its event is read, so this is raised before each read. */
    atomic_bool marking;
    atomic_int slots_used;
    struct slot slots[PAGE_WATCH_SLOTS];
} watcher = {.lock.rank = LOCK_PAGE_WATCH, .fd = -1};

static bool overlaps(const struct slot *slot, uintptr_t start, uintptr_t end)
{
    return slot->start < end && start < slot->end;
}

static void mark_stale(uintptr_t start, uintptr_t end)
{
    for (int i = 0; i < watcher.slots_used; i++)
        if (overlaps(&watcher.slots[i], start, end))
            watcher.slots[i].stale = true;
}

void page_watch_mark_all_stale(void)
{
    mark_stale(0, UINTPTR_MAX);
}

/* The program may have closed the descriptor, and opened something else in its place. */
static bool is_ours(int fd)
{
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_dev == watcher.identity.st_dev &&
           now.st_ino == watcher.identity.st_ino;
}

static void read_events(int fd)
{
    struct uffd_msg event;
    watcher.marking = true;
    while (read(fd, &event, sizeof event) == sizeof event)
        if (event.event == UFFD_EVENT_REMAP)
            mark_stale(event.arg.remap.from, event.arg.remap.from + event.arg.remap.len);
        else
            mark_stale(event.arg.remove.start, event.arg.remove.end);
    watcher.marking = false;
}

/* A raw call: in a fork handler, ThreadSanitizer's own close can deadlock. */
static void close_descriptor(void)
{
    int fd = atomic_exchange(&watcher.fd, -1);
    if (is_ours(fd))
        syscall(SYS_close, fd);
}

/* Calls neither malloc nor CUDA, and takes no lock: any thread may be inside munmap, waiting. */
static void watch(struct worker *worker)
{
    (void)worker;
    struct pollfd readable = {.fd = watcher.fd, .events = POLLIN};
    while (!workers_are_alone()) {
        int ready = poll(&readable, 1, WORKER_POLL_MS);
        if (!is_ours(readable.fd))
            break;
        if (ready > 0)
            read_events(readable.fd);
    }
    close_descriptor();
}

void page_watch_forget_in_child(void)
{
    close_descriptor();
}

int page_watch_start(void)
{
    static struct worker worker = {.name = "cupool-pages", .run = watch};
    struct uffdio_api api = {.api = UFFD_API,
                             .features = UFFD_FEATURE_PAGEFAULT_FLAG_WP | UFFD_FEATURE_EVENT_UNMAP |
                                         UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP};
    int fd = file_keep_off_stdio(
        (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY));
    if (fd < 0)
        return errno;
    int error = ioctl(fd, UFFDIO_API, &api) || fstat(fd, &watcher.identity) ? errno : 0;
    if (!error) {
        watcher.fd = fd;
        error = worker_start(&worker);
    }
    if (error) {
        watcher.fd = -1;
        close(fd);
    }
    return error;
}

void page_watch_catch_up(void)
{
    assert_may_block();
    while (watcher.marking)
        sched_yield();
}

bool page_watch_is_stale(int watch)
{
    return watcher.slots[watch].stale || watcher.fd < 0;
}

void page_watch_probe(int watch)
{
    struct slot *slot = &watcher.slots[watch];
    /* The kernel refuses while any watched range is changing, so one page tells as much as all. */
    struct uffdio_writeprotect probe = {.range = {slot->start, (uint64_t)getpagesize()}};
    if (slot->end && ioctl(watcher.fd, UFFDIO_WRITEPROTECT, &probe) != 0)
        slot->stale = true;
    page_watch_catch_up();
}

static int take_slot(uintptr_t start, uintptr_t end)
{
    int index = 0;
    while (index < watcher.slots_used && watcher.slots[index].end)
        index++;
    if (index == PAGE_WATCH_SLOTS)
        return NOT_WATCHED;
    /* The driver may serve a shared page from the neighbour's old pinning. */
    bool beside_stale = false;
    page_watch_catch_up();
    for (int i = 0; i < watcher.slots_used; i++)
        beside_stale |= overlaps(&watcher.slots[i], start, end) && page_watch_is_stale(i);
    watcher.slots[index].stale = beside_stale;
    watcher.slots[index].start = start;
    watcher.slots[index].end = end;
    if (index == watcher.slots_used)
        watcher.slots_used++;
    return index;
}

int page_watch_add(uintptr_t address, size_t size)
{
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t start = address & ~(page - 1), end = (address + size + page - 1) & ~(page - 1);
    if (watcher.fd < 0 || end <= start || !process_range_is_anonymous(start, end))
        return NOT_WATCHED;
    struct uffdio_register request = {{start, end - start}, UFFDIO_REGISTER_MODE_WP, 0};
    lock_acquire(&watcher.lock);
    int index = take_slot(start, end);
    if (index != NOT_WATCHED && ioctl(watcher.fd, UFFDIO_REGISTER, &request) != 0) {
        watcher.slots[index].end = 0;
        index = NOT_WATCHED;
    }
    lock_release(&watcher.lock);
    return index;
}

/* Small unaligned ranges share pages, which stay watched for as long as any range needs them. */
static void unwatch_unshared(uintptr_t start, uintptr_t end)
{
    while (start < end) {
        uintptr_t gap_end = end, resume = end;
        for (int i = 0; i < watcher.slots_used; i++) {
            const struct slot *other = &watcher.slots[i];
            if (overlaps(other, start, gap_end)) {
                gap_end = other->start;
                resume = other->end;
            }
        }
        if (gap_end > start)
            ioctl(watcher.fd, UFFDIO_UNREGISTER, &(struct uffdio_range){start, gap_end - start});
        start = resume;
    }
}

void page_watch_retire(int watch)
{
    if (watch != NOT_WATCHED)
        watcher.slots[watch].retired = true;
}

void page_watch_sweep(void)
{
    lock_acquire(&watcher.lock);
    for (struct slot *slot = watcher.slots; slot < watcher.slots + watcher.slots_used; slot++)
        if (slot->retired) {
            slot->retired = false;
            unwatch_unshared(slot->start, atomic_exchange(&slot->end, 0));
        }
    lock_release(&watcher.lock);
}
