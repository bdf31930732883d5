/* Which contexts' kernels may touch another context's memory. */
#include "tests/sim/context.h"

#include <utlist.h>

/* By id, so that access ends with the peer and does not pass to the next user of its handle. */
struct peer {
    unsigned long long id;
    struct peer *next;
};

static struct peer *find_peer(const struct context *context, const struct context *owner)
{
    struct peer *peer;
    LL_SEARCH_SCALAR(context->peers, peer, id, owner->id);
    return peer;
}

bool context_reaches(const struct context *context, const struct context *owner)
{
    return context == owner || find_peer(context, owner);
}

static void forget(struct context *context, struct peer *peer)
{
    LL_DELETE(context->peers, peer);
    free(peer);
}

void context_forget_peers(struct context *context)
{
    while (context->peers)
        forget(context, context->peers);
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    struct context *context = context_root(context_current()), *owner = context_named(handle);
    TRY(context_alive(handle ? owner : NULL));
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (owner->device == context->device)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (find_peer(context, owner))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    struct peer *peer = must_allocate(sizeof *peer);
    peer->id = owner->id;
    LL_PREPEND(context->peers, peer);
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext handle)
{
    ENTER(NEEDS_CONTEXT);
    struct context *context = context_root(context_current()), *owner = context_named(handle);
    TRY(context_alive(handle ? owner : NULL));
    struct peer *peer = find_peer(context, owner);
    if (!peer)
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    forget(context, peer);
    return CUDA_SUCCESS;
}
