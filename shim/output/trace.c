#include "shim/output/trace.h"

#include "shim/options/settings.h"
#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HEADER                                                                                     \
    "Thread,Time,Action,Pointer,Size,Stream,Kind,Device,Context,Flags,Site,Hit,Live,Idle\n"
#define LONGEST_ROW 256
#define ROWS_PER_WRITE 1024

struct origin {
    int thread;
    struct timespec time;
};

struct queue {
    struct queued_row {
        struct trace_row row;
        struct origin origin;
    } * rows;
    size_t count, capacity;
    bool overflowed;
};

static struct {
    atomic_bool on;
    struct lock *ledger_lock, file_lock;
    struct queue queue, spare; /* under the first lock, and the second */
    char text[ROWS_PER_WRITE * LONGEST_ROW];
} trace = {.file_lock.rank = LOCK_TRACE};

static _Thread_local struct origin this_thread;

static void give_up(int error, bool row_is_cut)
{
    log_line("cannot write the trace %s: %s; later calls are missing from it%s",
             identity.trace_path, strerror(error),
             row_is_cut ? ", and its last row may be cut" : "");
    trace.on = false;
}

/* The file is opened for each write, because the program may close descriptors that it does not
 * know. After a failure the file keeps its whole rows. */
static void write_text(const char *text, size_t size, int flags)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    int fd = file_open_output(identity.trace_path, O_WRONLY | flags);
    off_t whole = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    int error = fd < 0 ? errno : file_write_all(fd, text, size);
    if (error)
        give_up(error, fd >= 0 && ftruncate(fd, whole) != 0);
    if (fd >= 0)
        close(fd);
    quiet_end(&quiet);
}

void trace_start(struct lock *ledger_lock)
{
    trace.ledger_lock = ledger_lock;
    trace.on = settings.tracking && identity.trace_path;
    if (trace.on)
        write_text(HEADER, strlen(HEADER), O_TRUNC);
}

bool trace_is_on(void)
{
    return atomic_load_explicit(&trace.on, memory_order_relaxed);
}

__attribute__((noinline)) void trace_prepare(void)
{
    if (!this_thread.thread)
        this_thread.thread = (int)syscall(SYS_gettid);
    clock_gettime(CLOCK_REALTIME, &this_thread.time);
}

__attribute__((noinline)) bool trace_add(const struct trace_row *row)
{
    struct queue *queue = &trace.queue;
    assert_held(LOCK_LEDGER);
    if (queue->count == queue->capacity && !queue->overflowed) {
        size_t capacity = 2 * (queue->capacity + ROWS_PER_WRITE);
        struct queued_row *rows = reallocarray(queue->rows, capacity, sizeof *rows);
        *queue = rows ? (struct queue){rows, queue->count, capacity, false} : *queue;
        queue->overflowed = !rows;
    }
    if (!queue->overflowed)
        queue->rows[queue->count++] = (struct queued_row){*row, this_thread};
    return queue->overflowed || queue->count >= ROWS_PER_WRITE;
}

static size_t format_row(char *text, const struct trace_row *row, struct origin origin)
{
    char site[24] = "";
    long seconds = origin.time.tv_sec;
    if (row->site >= 0)
        snprintf(site, sizeof site, "%" PRId64, row->site);
    return (size_t)snprintf(text, LONGEST_ROW,
                            "%d,%02ld:%02ld:%02ld.%06ld,%s,0x%" PRIx64 ",%" PRIu64 ",0x%" PRIxPTR
                            ",%s,%d,%u,%u,%s,%d,%" PRIu64 ",%" PRIu64 "\n",
                            origin.thread, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
                            origin.time.tv_nsec / 1000, trace_actions[row->action], row->address,
                            row->bytes, (uintptr_t)row->stream, kind_names[row->kind], row->device,
                            row->context, row->flags, site, row->hit, row->live_bytes,
                            row->idle_bytes);
}

void trace_flush(void)
{
    if (!trace.on)
        return;
    lock_acquire(&trace.file_lock);
    lock_acquire(trace.ledger_lock);
    struct queue queue = trace.queue;
    trace.queue = trace.spare;
    lock_release(trace.ledger_lock);
    for (size_t i = 0, used = 0; trace.on && i < queue.count; i++) {
        used += format_row(trace.text + used, &queue.rows[i].row, queue.rows[i].origin);
        if (i + 1 == queue.count || used + LONGEST_ROW > sizeof trace.text) {
            write_text(trace.text, used, O_APPEND);
            used = 0;
        }
    }
    if (trace.on && queue.overflowed)
        give_up(ENOMEM, false);
    trace.spare = (struct queue){.rows = queue.rows, .capacity = queue.capacity};
    lock_release(&trace.file_lock);
}
