/* What a report says as a whole. `lines` are all of its entries, before any filter. */
#pragma once

#include "tools/report/report.h"

/* Totals by verdict, the headline, the timeline, the processes that stand out, and advice. */
void summarise(struct report *report, const struct site *lines, size_t count);

/* "1 context, 2,000 streams"; or "". */
const char *list_objects(struct arena *arena, const uint64_t counts[OBJECT_TYPE_COUNT]);
