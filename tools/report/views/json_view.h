/* The report as JSON, for scripts; docs/reports.md lists the fields. */
#pragma once

#include "tools/base/json.h"
#include "tools/report/report.h"

bool write_json(const struct report *report, FILE *out);
json_t *frame_to_json(const struct frame *frame);
json_t *totals_to_json(const struct report *report);
