/* UCX beside the library. The argument is the folder of its libraries. */
#include "tests/programs/kit.h"

#include <dlfcn.h>

/* From ucm.h and ucp.h. */
enum { EVENT_ALLOC = 1 << 20, EVENT_FREE = 1 << 21 };
typedef int set_event_handler(int events, int priority, void (*)(int, void *, void *), void *);
typedef int init_version(unsigned major, unsigned minor, const uint64_t *parameters, void *,
                         void **);

static int allocations, frees;

static void count(int type, void *event, void *unused)
{
    (void)event, (void)unused;
    ++*(type == EVENT_ALLOC ? &allocations : &frees);
}

static void *load(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", scenario_arguments[0], name);
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    CHECK(library != NULL);
    return library;
}

static void events(void)
{
    CUdeviceptr address;
    set_event_handler *set = dlsym(load("libucs.so.0"), "ucm_set_event_handler");
    CHECK_EQUAL(set(EVENT_ALLOC | EVENT_FREE, 1000, count, NULL), 0);
    allocations = frees = 0;
    for (int i = 0; i < 5; i++)
        cycle(8 * MiB);
    if (cupool_trim)
        cupool_trim(CUPOOL_ALL);
    printf("%d allocations, %d frees\n", allocations, frees);
    MUST(cuMemAlloc(&address, 3 * MiB)); /* LEAKED */
}

static void context(void)
{
    const uint64_t tagged_messages[32] = {1, 1};
    void *ucp, *library = load("libucp.so.0");
    init_version *init = dlsym(library, "ucp_init_version");
    void (*cleanup)(void *) = dlsym(library, "ucp_cleanup");
    CHECK_EQUAL(init(1, 10, tagged_messages, NULL, &ucp), 0);
    cycle(8 * MiB);
    cleanup(ucp);
}

const struct scenario SCENARIOS[] = {{"events", events}, {"context", context}, {NULL, NULL}};
