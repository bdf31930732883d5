/* Runs a program and waits for it, unseen by the process's own waitpid, SIGCHLD and fork handlers.
 */
#pragma once

struct spawn {
    char *const *arguments, *const *environment; /* arguments[0] is the path */
    int input, output;                           /* output serves as stdout and stderr */
    unsigned time_limit_s;
};

#define SPAWN_FAILED 127

/* Returns the exit status; SPAWN_FAILED if the program could not start or was killed. */
int spawn_and_wait(const struct spawn *spawn);
