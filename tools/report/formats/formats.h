/* The report for other programs to show. Each writer returns false, with errno set, if memory ran
 * out or the stream failed. Target: cupool_formats. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "tools/report/report.h"

/* One page that needs no network. */
bool write_html(const struct report *report, FILE *out);

/* A gzipped profile.proto: binary, so not for a terminal. */
bool write_pprof(const struct report *report, FILE *out);

/* "outer;inner WEIGHT" lines for flame graph tools, weighed by leaked bytes. */
bool write_folded(const struct report *report, FILE *out);

/* The same, for a report sorted by something else. */
enum folded_weight { FOLD_LEAKED, FOLD_GROWTH, FOLD_PEAK, FOLD_CALLS, FOLD_TIME };
bool write_folded_by(const struct report *report, enum folded_weight weight, FILE *out);

/* One row for each site. */
bool write_csv(const struct report *report, FILE *out);
