/* Where a run still loses time to memory, and what would help. */
#pragma once

#include "tools/report/report.h"

/* Adds a sentence of advice for each of the few lines that lost most. The lines of `explained`,
 * which may be NULL, have theirs already. Returns whether there were any. */
bool advise_on_losses(struct report *report, const struct site *lines, size_t count,
                      const struct site *const explained[2]);

/* "train.py:12", or else the function. */
const char *short_location(struct arena *arena, const struct frame *where);
