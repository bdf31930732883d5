/* The page's chart of memory over time, by line. */
#pragma once

#include "tools/base/json.h"
#include "tools/report/report.h"

/* The bytes in use at each step, and a band for each of the lines that held most. Null for a
 * capture without levels. */
json_t *page_chart(const struct report *report, const struct site *lines, size_t line_count);
