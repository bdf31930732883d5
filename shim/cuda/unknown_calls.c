#include "shim/cuda/unknown_calls.h"

#include "shim/cuda/eviction.h"
#include "shim/cuda/forward.h"
#include "shim/output/recorder.h"
#include "tracker/stacks/modules.h"
#include "tracker/stacks/symbols.h"

#include <stdio.h>
#include <stdlib.h>

#define MINOR_VERSION 10
#define STUB_COUNT 128
#define LONGEST_NAME 96

static struct stub {
    _Atomic(void *) target;
    _Atomic(char *) name;
} stubs[STUB_COUNT];

static int driver_version(void)
{
    static atomic_int known;
    int version = known;
    if (!version && driver()->cuDriverGetVersion(&version) == CUDA_SUCCESS)
        known = version;
    return version;
}

bool unknown_calls_are_possible(void)
{
    return driver_version() > KNOWN_CUDA_VERSION;
}

static void *resolve(const char *base, int version, cuuint64_t flags)
{
    void *address = NULL;
    driver()->cuGetProcAddress_v2(base, &address, version, flags, NULL);
    return address;
}

/* Whether the driver gives this address only to programs that ask for a later version. */
static bool is_unknown(const char *name, const void *address)
{
    char base[LONGEST_NAME];
    snprintf(base, sizeof base, "%.*s", (int)strcspn(name, "_"), name);
    for (cuuint64_t flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM;
         address && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM; flags++)
        for (int version = KNOWN_CUDA_VERSION; version <= driver_version();
             version += MINOR_VERSION)
            if (resolve(base, version, flags) == address)
                return version > KNOWN_CUDA_VERSION;
    return false;
}

static void stop_caching(const char *name)
{
    static char notice[256 + LONGEST_NAME];
    static atomic_flag begun = ATOMIC_FLAG_INIT;
    static atomic_bool stopped;
    if (atomic_flag_test_and_set(&begun)) {
        while (!stopped)
            clock_sleep(MILLISECOND);
        return;
    }
    evict_all_if_idle();
    contexts_pause(0);
    stopped = true;
    snprintf(notice, sizeof notice,
             "The program uses %.*s, which is newer than this cupool. Nothing is cached from then "
             "on, and what such functions allocate or free is not counted.",
             LONGEST_NAME, name ? name : "a driver function");
    recorder_add_notice(notice);
}

__attribute__((noinline)) static any_function *before_call(const struct stub *stub)
{
    ENTER_HOOK();
    if (call.active)
        stop_caching(stub->name);
    return (any_function *)stub->target;
}

// clang-format off
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
                         EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_STUB(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) /* their numbers, in octal */
#define STUB(n) \
    static CUresult stub_##n(ANY_PARAMETERS) { return before_call(&stubs[n])(ANY_ARGUMENTS); }
#define STUB_ADDRESS(n) stub_##n,

EACH_STUB(STUB)
static any_function *const STUB_ADDRESSES[STUB_COUNT] = {EACH_STUB(STUB_ADDRESS)};
// clang-format on

void *unknown_calls_wrap(const char *name, void *address)
{
    ENTER_HOOK();
    if (!call.active || !unknown_calls_are_possible() || !is_unknown(name, address))
        return address;
    for (unsigned i = 0; i < STUB_COUNT; i++) {
        void *target = NULL;
        if (atomic_compare_exchange_strong(&stubs[i].target, &target, address))
            stubs[i].name = strdup(name);
        if (!target || target == address)
            return (void *)STUB_ADDRESSES[i];
    }
    stop_caching(name);
    return address;
}

static void note_import(const char *name, void *list)
{
    if (name[2] >= 'A' && name[2] <= 'Z')
        fprintf(list, "%s ", name);
}

/* The names are collected first: the driver must not be called under the loader's lock. */
void unknown_calls_check_imports(void)
{
    static _Atomic uint32_t checked;
    uint32_t generation = unknown_calls_are_possible() ? modules_generation() : 0;
    char *names = NULL, *rest;
    size_t size;
    FILE *list =
        atomic_exchange(&checked, generation) != generation ? open_memstream(&names, &size) : NULL;
    if (!list)
        return;
    symbols_visit_imports("cu", note_import, list);
    fclose(list);
    for (char *name = names ? strtok_r(names, " ", &rest) : NULL; name;
         name = strtok_r(NULL, " ", &rest))
        if (is_unknown(name, symbols_find(name)))
            stop_caching(name);
    free(names);
}
