/* Doing long work at the very end of a process, without changing how it ends. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* From an exit handler, around the work. The first flushes stdio, and returns whether to leave by
 * exec. While an exit takes long, the program's other threads run on among destroyed objects; exec
 * ends them at once. It would confuse a debugger or a profiler, though. */
bool exit_begin(sigset_t *mask);
void exit_end(const sigset_t *mask);

/* Replaces the process with a shell that runs the script. Returns only if that fails. */
void exit_into_shell(char *const *arguments, char *const *environment, int input, int output);
