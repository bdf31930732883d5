#include "shim/output/trace.h"

#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/session.h"
#include "shim/system/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HEADER                                                                                     \
    "Thread,Time,Action,Pointer,Size,Stream,Kind,Device,Context,Flags,Site,Hit,Live,Idle\n"
#define LONGEST_ROW 256

static char buffer[1 << 18];
static size_t used;

/* The file is opened for each write, because the program may close descriptors that it does not
 * know. After a failure the file keeps its whole rows. */
static void write_out(int flags)
{
    struct quiet quiet;
    quiet_begin(&quiet);
    int fd = file_open_output(identity.trace_path, O_WRONLY | flags);
    off_t whole = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    int error = fd < 0 ? errno : file_write_all(fd, buffer, used);
    if (error) {
        bool cut = fd >= 0 && ftruncate(fd, whole) != 0;
        log_line("cannot write the trace %s: %s; later calls are missing from it%s",
                 identity.trace_path, strerror(error), cut ? ", and its last row may be cut" : "");
        session.tracing = false;
    }
    if (fd >= 0)
        close(fd);
    used = 0;
    quiet_end(&quiet);
}

void trace_start(void)
{
    session.tracing = session.tracking && identity.trace_path;
    if (session.tracing) {
        used = (size_t)snprintf(buffer, sizeof buffer, HEADER);
        write_out(O_TRUNC);
    }
}

void trace_flush(void)
{
    if (used)
        write_out(O_APPEND);
}

__attribute__((noinline)) void trace_add(const struct trace_row *row)
{
    static _Thread_local int thread;
    struct timespec now;
    char site[24] = "";
    if (!thread)
        thread = (int)syscall(SYS_gettid);
    if (row->site >= 0)
        snprintf(site, sizeof site, "%" PRId64, row->site);
    clock_gettime(CLOCK_REALTIME, &now);
    used += (size_t)snprintf(
        buffer + used, LONGEST_ROW,
        "%d,%02ld:%02ld:%02ld.%06ld,%s,0x%" PRIx64 ",%" PRIu64 ",0x%" PRIxPTR
        ",%s,%d,%u,%u,%s,%d,%" PRIu64 ",%" PRIu64 "\n",
        thread, now.tv_sec / 3600 % 24, now.tv_sec / 60 % 60, now.tv_sec % 60, now.tv_nsec / 1000,
        row->action, row->address, row->bytes, (uintptr_t)row->stream, KIND_NAMES[row->kind],
        row->device, row->context, row->flags, site, row->hit, row->live_bytes, row->idle_bytes);
    if (used + LONGEST_ROW > sizeof buffer)
        trace_flush();
}
