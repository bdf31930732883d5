/* Whose code a frame is, and which line to blame. docs/reports.md says the same in words. */
#pragma once

#include "tools/report/read/capture.h"

/* Sets the owner and the holder from the frame's names. */
void classify_frame(struct frame *frame, struct arena *arena);
/* Whether a binary's source lines could matter to a reader; they are slow to load. */
bool module_needs_lines(const char *path);
/* Whether the frame is one call of CPython's interpreter loop. */
bool is_interpreter_loop(const struct frame *frame);
/* Whether `cupool run --see-through` switches off this holder's pool. */
bool holder_hides_lines(const char *holder);

/* Sets `where`, `where_index` and `holder` in a stack that has frames. */
void locate_user(struct call_stack *stack);
