/* The report as the page's script reads it. */
#pragma once

#include "tools/report/report.h"

/* Sites this far up the report keep their whole stacks. */
#define PAGE_WHOLE_STACKS 200

/* JSON for page/data.js, which the caller frees. Later sites keep only the
 * `depth` frames around their own line. */
char *page_data(const struct report *report, size_t depth);
