/* The guard's record of what is painted in one context: a live block's two red zones, and a freed
 * block whole. Damage becomes an event. The guard serialises, and visits the context. */
#pragma once

#include "shim/cuda/suspects.h"
#include "shim/heap/block.h"

/* The call during which a check was asked for. */
struct finder {
    const char *call;
    struct stack *stack;
};

/* A block, its context or the process is about to end. */
#define NO_FINDER ((struct finder){"", NULL})

/* NULL if the driver refuses. */
struct watches *watches_create(void);
/* With `has_context` false, the driver's objects went with their context. */
void watches_destroy(struct watches *watches, bool has_context);

struct suspects *watches_suspects(struct watches *watches);

/* These two only ask for the checks and the paint: send or finish them before the program's next
 * work. An address is that of the driver's block, and only one that is `kept` is painted over. */
void watches_allocated(struct watches *watches, const struct block *block, struct finder finder);
void watches_freed(struct watches *watches, uint64_t address, bool kept, struct finder finder);
/* Ends a watch with no check. It alone needs no visit. */
void watches_abandon(struct watches *watches, uint64_t address);

bool watches_have(const struct watches *watches, uint64_t address);
/* It alone needs no serialising. */
bool watches_have_unsent(const struct watches *watches);
/* Whether it is time to finish. */
bool watches_are_crowded(const struct watches *watches);

/* Puts what was asked for ahead of the context's later work. False if that is not sure. */
bool watches_send(struct watches *watches, CUcontext context);
/* Waits for it instead, and reports all damage that has been found so far. */
void watches_finish(struct watches *watches);

/* Checks every block, and finishes unless that takes over `patience` nanoseconds. Without `whole`,
 * it skips most of the freed memory. */
void watches_check_all(struct watches *watches, bool whole, struct finder finder,
                       uint64_t patience);
