/* Starts a program and stays as its parent until the whole job has ended. */
#pragma once

#include "tools/cli/check/members.h"

/* Returns the program's wait status; -1, after a message, if it could not be started. Signals stay
 * blocked. */
int job_run(char **program, struct members *members);
