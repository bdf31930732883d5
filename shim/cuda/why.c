#include "shim/cuda/why.h"

#include "shim/cuda/call.h"
#include "shim/output/identity.h"
#include "shim/output/recorder.h"
#include "shim/system/lock.h"
#include "shim/system/python.h"
#include "shim/system/worker.h"
#include "tracker/stacks/symbols.h"
#include "tracker/tracker.h"

#include <stdlib.h>
#include <string.h>

#define POLL (2 * MILLISECOND)
#define STOP_WAIT (30 * SECOND)
/* A short program's few looks must not be put off. After these, they take a hundredth of the time.
 */
#define FREE_LOOKS 16
#define PAUSE_PER_LOOK 100

/* With a bare LD_PRELOAD the package is on no path. */
static const char LOAD[] = "import importlib.util, sys\n"
                           "if 'cupool_why' not in sys.modules:\n"
                           "    spec = importlib.util.spec_from_file_location('cupool_why', folder "
                           "+ '/cupool_why/__init__.py')\n"
                           "    sys.modules['cupool_why'] = importlib.util.module_from_spec(spec)\n"
                           "    spec.loader.exec_module(sys.modules['cupool_why'])\n"
                           "    sys.modules['cupool_why'].start()\n";
static const char LOOK[] = "import cupool_why\ncupool_why.look()\n";

/* The caller may hold the GIL, which the loading thread needs. */
static const char PAUSE[] = "import time\ntime.sleep(0.001)\n";

static void run(struct worker *worker);

static struct {
    struct worker worker;
    struct python python;
    atomic_bool ready, loaded, requested, stopped;
    atomic_uint in_python;
    struct lock lock;
    char *findings;
} why = {.worker = {.name = "cupool-why", .run = run}, .lock.rank = LOCK_OBJECTS};

static void run_python(const char *code)
{
    why.in_python++;
    if (!why.stopped && !python_run(&why.python, code, "folder", identity.python_folder)) {
        why.stopped = true;
        recorder_add_notice("CUPOOL_WHY could not look at Python's heap.");
    }
    why.in_python--;
}

static void run(struct worker *worker)
{
    uint64_t next_look = 0;
    run_python(LOAD);
    why.loaded = true;
    for (unsigned looks = 0;
         !why.stopped && worker_sleep_until(worker, clock_monotonic() + POLL);) {
        uint64_t start = clock_monotonic();
        if (start < next_look ||
            !(atomic_exchange(&why.requested, false) || tracker_growth_has_doubled()))
            continue;
        run_python(LOOK);
        tracker_note_look();
        if (++looks >= FREE_LOOKS)
            next_look = start + PAUSE_PER_LOOK * (clock_monotonic() - start);
    }
}

void why_start(void)
{
    if (!settings.tracking || !settings.options.why)
        return;
    why.ready = identity.python_folder && python_bind(&why.python, symbols_find) &&
                worker_start(&why.worker) == 0;
    if (!why.ready)
        recorder_add_notice("CUPOOL_WHY has no effect: it needs a Python program.");
}

void why_look_soon(void)
{
    why.requested = true;
}

void why_look_now(void)
{
    for (uint64_t end = clock_monotonic() + STOP_WAIT;
         why.ready && !why.loaded && clock_monotonic() < end;)
        run_python(PAUSE);
    if (why.loaded)
        run_python(LOOK);
}

void why_stop(void)
{
    why.stopped = true;
    for (uint64_t end = clock_monotonic() + STOP_WAIT; why.in_python && clock_monotonic() < end;)
        clock_sleep(MILLISECOND);
}

void why_keep_findings(const char *findings)
{
    lock_acquire(&why.lock);
    free(why.findings);
    why.findings = strdup(findings);
    lock_release(&why.lock);
}

char *why_findings(void)
{
    lock_acquire(&why.lock);
    char *copy = why.findings ? strdup(why.findings) : NULL;
    lock_release(&why.lock);
    return copy;
}
