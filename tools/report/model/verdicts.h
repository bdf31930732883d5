/* What growth is, and a site's verdict. docs/reports.md says the same in words. */
#pragma once

#include "tools/report/read/capture.h"

bool is_growing(const struct rise *rise, const struct process *process);
/* For a site that no rule suppresses. */
enum verdict verdict_of(const struct site *site);
