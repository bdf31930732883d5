/* Growth in a capture that has no floors: new highs that keep coming through the later half of the
 * run's calls. */
#pragma once

#include "tools/report/read/capture.h"

bool highs_keep_coming(const struct rise *rise, const struct process *process);
