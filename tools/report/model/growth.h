/* Whether a line's memory grows. docs/reports.md has the rule in words. */
#pragma once

#include "tools/report/read/capture.h"

/* Sets `growing`, `freed_at_exit` and the figures of growth in the sites, which are those of the
 * capture, in its order. One with no `where` is left out. Sites that left too many objects get
 * VERDICT_LEAKED. */
void judge_growth(const struct capture *capture, struct site *sites);
