#include "shim/cuda/ring.h"

#include <sys/mman.h>

#include "shim/cuda/ledger.h"

/* Making the ring takes about as long as it saves on this much. */
#define WORTHWHILE_BYTES ((size_t)64 << 20)
#define HUGE_PAGE ((size_t)2 << 20)

static struct {
    atomic_bool taken;           /* guards the rest */
    _Atomic uint64_t idle_since; /* 0 if there is nothing to decay */
    struct ring ring;
    void *mapping;
    unsigned long long context_id;
    size_t missed_bytes;
} state;

static void unmap(void)
{
    if (state.mapping)
        munmap(state.mapping, RING_BYTES + HUGE_PAGE);
    state.ring = (struct ring){0};
    state.mapping = NULL;
    state.context_id = state.missed_bytes = 0;
}

/* With its context current. */
static void destroy(void)
{
    for (unsigned i = 0; i < RING_SLOTS && state.ring.events[i]; i++)
        driver()->cuEventDestroy_v2(state.ring.events[i]);
    /* If the driver keeps the range, so must this process, lest it be used for something else. */
    if (state.ring.memory && driver()->cuMemHostUnregister(state.ring.memory) != CUDA_SUCCESS)
        state.mapping = NULL;
    unmap();
}

/* Huge pages are several times quicker to pin than the driver's own. A fork must not copy them. */
static bool create(void)
{
    void *mapping = mmap(NULL, RING_BYTES + HUGE_PAGE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    char *memory = (char *)mapping + (-(uintptr_t)mapping & (HUGE_PAGE - 1));
    state.mapping = mapping;
    madvise(memory, RING_BYTES, MADV_HUGEPAGE);
    madvise(memory, RING_BYTES, MADV_DONTFORK);
    for (unsigned i = 0; i < RING_SLOTS; i++) {
        CUevent event;
        if (driver()->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
            return false;
        state.ring.events[i] = event;
    }
    state.ring.can_populate = pages_populate(memory, RING_BYTES, true);
    if (driver()->cuMemHostRegister_v2(memory, RING_BYTES, 0) == CUDA_SUCCESS)
        state.ring.memory = memory;
    return state.ring.memory;
}

/* Its events and its pinning went with its context. */
static void forget_if_lost(void)
{
    ledger_lock();
    bool lost = state.context_id && !context_by_id(state.context_id);
    ledger_unlock();
    if (lost)
        unmap();
}

const struct ring *ring_take(const struct context *context, size_t bytes)
{
    static bool refused;
    if (atomic_exchange(&state.taken, true))
        return NULL;
    if (state.context_id != context->id)
        forget_if_lost();
    state.missed_bytes += bytes;
    if (!state.context_id && !refused && state.missed_bytes >= WORTHWHILE_BYTES) {
        state.context_id = context->id;
        refused = !create();
        if (refused)
            destroy();
    }
    if (state.context_id == context->id)
        return &state.ring;
    state.taken = false;
    return NULL;
}

void ring_put_back(uint64_t now)
{
    state.idle_since = now | 1;
    state.taken = false;
}

bool ring_is_due(uint64_t decayed_until)
{
    uint64_t idle_since = state.idle_since;
    return idle_since && idle_since <= decayed_until;
}

void ring_give_back(void)
{
    struct visit visit;
    if (!state.idle_since || atomic_exchange(&state.taken, true))
        return;
    forget_if_lost();
    ledger_lock();
    struct context *context = context_by_id(state.context_id);
    bool held = context && context_hold(context);
    ledger_unlock();
    if (held && context_visit(context, &visit)) {
        destroy();
        context_leave(&visit);
    }
    if (held)
        context_let_go(context);
    if (!state.context_id)
        state.idle_since = 0;
    state.taken = false;
}
