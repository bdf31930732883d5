/* Paints memory, and finds where the paint is damaged, on a stream of its own. Use it during a
 * visit to its context, on one thread at a time. */
#pragma once

#include <stdbool.h>

#include "shim/cuda/driver.h"

/* Told of the wrong bytes in a part of a range, which have been painted anew. */
typedef void damage_function(void *owner, uint64_t first, uint64_t end);

/* NULL if the driver refuses. */
struct scanner *scanner_create(damage_function *on_damage);
/* With `has_context` false, the driver's objects went with their context. */
void scanner_destroy(struct scanner *scanner, bool has_context);

/* These two only add to the next batch, whose work is done in no order. An owner must last until
 * scanner_finish has succeeded. */
void scanner_paint(struct scanner *scanner, uint64_t start, uint64_t end);
void scanner_check(struct scanner *scanner, uint64_t start, uint64_t end, void *owner);

/* Starts the batch, behind the earlier ones. False if some of it will not be done. */
bool scanner_send(struct scanner *scanner);
void scanner_drop_batch(struct scanner *scanner);

/* Makes the context's later work wait for all that was sent. False if the driver refused. */
bool scanner_go_first(struct scanner *scanner, CUcontext context);

/* Whether it is time to finish. Once there is no room left, adding to a batch waits. */
bool scanner_is_crowded(const struct scanner *scanner);

/* Waits for all that was sent, and tells of the damage. False if the driver failed, or if that
 * takes over `patience` nanoseconds: a later call then tells. */
bool scanner_finish(struct scanner *scanner, uint64_t patience);
#define UNTIL_DONE UINT64_MAX
