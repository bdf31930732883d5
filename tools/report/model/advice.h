/* The settings that would help a program, worked out from what its capture measured. */
#pragma once

#include "tools/report/report.h"

void advise(struct report *report, const struct site *lines, size_t count);
