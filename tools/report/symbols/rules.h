/* Whose code a frame is, and which line to blame. docs/reports.md says the same in words. */
#pragma once

#include "tools/report/read/capture.h"

/* Sets the owner and the holder from the frame's names. */
void classify_frame(struct frame *frame, struct arena *arena);
/* Whether a binary's source lines could matter to a reader; they are slow to load. */
bool module_needs_lines(const char *path);
/* Whether the frame is one call of CPython's interpreter loop. */
bool is_interpreter_loop(const struct frame *frame);
/* The framework whose pool made this allocation of the driver's, if it has one on; or NULL. */
const char *pool_behind(const struct call_stack *stack);

/* Sets `where`, `where_index` and `holder` in a stack that has frames. */
void locate_user(struct call_stack *stack);
/* Then, for a call of cupool_track_alloc, moves `where` out of the pool's library. */
void locate_pools_caller(struct call_stack *stack);
