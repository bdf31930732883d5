/* What a report says as a whole. `lines` are all of its entries, before any filter. */
#pragma once

#include "tools/report/report.h"

/* Totals by verdict, the headline, the timeline, the processes that stand out, and advice. */
void summarise(struct report *report, const struct site *lines, size_t count);
