/* Turns captured stacks into named ones. Binaries, frames and stacks are shared by all the captures
 * of a report, so each is worked out once. */
#pragma once

#include "tools/report/read/capture.h"

struct resolver;

/* Frames and notices go to the report. `debug_folder` may be NULL. */
struct resolver *resolver_new(struct report *report, const char *debug_folder);
void resolver_close(struct resolver *resolver);

/* Equal stacks have the same `frames` pointer. Fills in the names of the captured frames. */
struct call_stack resolve_stack(struct resolver *resolver, struct capture *capture, size_t index);
/* Fills in the names of every frame, for capture_save. */
void resolve_all_frames(struct resolver *resolver, struct capture *capture);
/* A frame that is only a name, for where no line is to blame. In parentheses it counts as none. */
const struct frame *resolve_label(struct resolver *resolver, const char *label);
