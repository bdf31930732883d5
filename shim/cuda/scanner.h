/* Paints memory, and finds where the paint is damaged, on a stream of its own. Use it during a
 * visit to its context, on one thread at a time. */
#pragma once

#include <stdbool.h>

#include "shim/cuda/driver.h"

/* Told of the first and the last wrong byte in a part of a range. That part is then painted anew.
 */
typedef void damage_function(void *owner, uint64_t first, uint64_t last);

/* NULL if the driver refuses. */
struct scanner *scanner_create(damage_function *on_damage);
/* With `has_context` false, the driver's objects went with their context. */
void scanner_destroy(struct scanner *scanner, bool has_context);

/* These two only queue their work, in no order. */
void scanner_paint(struct scanner *scanner, uint64_t start, uint64_t end);
void scanner_check(struct scanner *scanner, uint64_t start, uint64_t end, void *owner);

/* Waits for all that was queued. False if the driver failed, and nothing is known. */
bool scanner_finish(struct scanner *scanner);
