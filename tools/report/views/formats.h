/* The report for other programs to show. Each writer returns false, with errno set, if memory ran
 * out or the stream failed. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "tools/report/report.h"

/* One page that needs no network. */
bool write_html(const struct report *report, FILE *out);

/* A gzipped profile.proto: binary, so not for a terminal. */
bool write_pprof(const struct report *report, FILE *out);

/* "outer;inner WEIGHT" lines for flame graph tools. By default the weight is the leaked bytes. */
bool write_folded(const struct report *report, enum sort_order order, FILE *out);

/* One row for each site. */
bool write_csv(const struct report *report, FILE *out);

/* Prometheus's text format, with at most `top` lines in a metric; 0 for the usual number. */
bool write_prometheus(const struct report *report, size_t top, FILE *out);
