#include "tracker/remains.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracker/capture_writer.h"
#include "tracker/progress.h"
#include "tracker/store.h"

#define FILE_BYTES ((size_t)1 << 30) /* sparse */
/* The records hold pointers, so their reader maps them at the same address. Little lies here. */
#define PREFERRED_ADDRESS ((void *)0x3c0000000000)

struct head {
    void *address;
    size_t size;
    char version[32];
    uint64_t started;
    struct progress progress;
    uint64_t event_totals[EVENT_TYPE_COUNT];
    struct stack_lists stacks;
    struct moments moments;
    struct sources sources;
    struct sites sites;
};

static void use(struct head *head)
{
    progress = &head->progress;
    event_totals = head->event_totals;
    stack_copies = &head->stacks;
    moments = &head->moments;
    source_table = &head->sources;
    site_table = &head->sites;
}

bool remains_share(int fd, uint64_t started)
{
    struct head *head = ftruncate(fd, FILE_BYTES) == 0
                            ? mmap(PREFERRED_ADDRESS, FILE_BYTES, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_NORESERVE, fd, 0)
                            : MAP_FAILED;
    if (head == MAP_FAILED)
        return false;
    madvise(head, FILE_BYTES, MADV_DONTDUMP);
    head->address = head;
    head->size = sizeof *head;
    strcpy(head->version, CUPOOL_VERSION); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    head->started = started;
    head->progress.calls = progress->calls;
    head->progress.work = progress->work;
    head->moments = *moments; /* a region may be open already */
    store_use(head + 1, FILE_BYTES - sizeof *head);
    use(head);
    return stack_copies_update();
}

void remains_forget(void)
{
    static struct progress unread;
    progress = &unread;
}

static void nothing_to_lock(void)
{
}

bool remains_write_capture(int fd, int capture_fd, uint64_t monotonic_now)
{
    static struct head copy;
    static const char *const no_notices[] = {NULL};
    static const struct setting no_settings;
    static const struct process_identity nobody = {"", "", .settings = &no_settings};
    static struct capture_figures figures = {
        .reason = "", .process = &nobody, .notices = no_notices};
    if (pread(fd, &copy, offsetof(struct head, progress), 0) <= 0 || copy.size != sizeof copy ||
        strncmp(copy.version, CUPOOL_VERSION, sizeof copy.version) != 0)
        return false;
    struct head *head =
        mmap(copy.address, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (head != copy.address)
        return false;
    use(head);
    for (uint32_t id = 0; id < sites_count(); id++)
        sites_get(id)->preserved = NULL;
    uint64_t now = monotonic_now > head->started ? monotonic_now - head->started : 0;
    struct snapshot *snapshot = snapshot_take(nothing_to_lock, nothing_to_lock, now);
    if (!snapshot)
        return false;
    snapshot->stacks = head->stacks;
    return capture_write(capture_fd, snapshot, &figures) == 0;
}
