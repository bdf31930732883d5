/* This process as part of a job that `cupool check` reports on. */
#pragma once

#include <stdbool.h>

/* Before the first site. Returns whether there is a job, and it now holds the tracker's records. */
bool job_join(void);

/* Whether `cupool check` is still there to report for this process. */
bool job_will_report(void);
