/* Doing long work at the very end of a process, without changing how it ends. */
#pragma once

#include <stdbool.h>

/* From an exit handler: has `last` run after all the others, once stdio has been flushed. */
void exit_run_last(void (*last)(void));

/* Whether to leave by exec. While an exit takes long, the program's other threads run on
 * among destroyed objects; exec ends them at once. It would confuse a debugger or a profiler,
 * though, and skip a death by SIGPIPE. */
bool exit_should_exec(void);

/* Replaces the process with a shell that runs the script. Returns only if that fails. */
void exit_into_shell(char *const *arguments, char *const *environment, int input, int output);
