/* The tracker's records in a file that another process holds, from which that process gets exact
 * totals however this one ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How a process of a job finds `cupool check`: the name of an abstract socket. Each message to it
 * has the capture's path, and carries the file of records and, where there are such, a pidfd. */
#define JOB_VARIABLE "__CUPOOL_JOB"

/* Before the first site: moves the records into `fd`, an empty file. `started` is the time on the
 * monotonic clock at which the run's clock was 0. */
bool remains_share(int fd, uint64_t started);

/* In a forked child, which must not write to its parent's records. */
void remains_forget(void);

/* Writes a capture of the records in `fd`, with nothing that only their process knew. They become
 * this process's own, and damaged ones can crash it: call it in a child. */
bool remains_write_capture(int fd, int capture_fd, uint64_t monotonic_now);
