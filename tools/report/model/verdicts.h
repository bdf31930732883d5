/* What growth is, and a site's verdict. docs/reports.md says the same in words. */
#pragma once

#include "tools/report/read/capture.h"

bool is_growing(const struct rise *rise, const struct process *process);
/* For a site that no rule suppresses. One of objects has leaked only if judge_growth said so. */
enum verdict verdict_of(const struct site *site);
