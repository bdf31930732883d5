/* The processes of a job that have used CUDA. Each joins through a socket, and its capture is
 * finished as soon as it has ended. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "tools/base/arena.h"

struct member {
    pid_t pid;
    const char *path; /* of its capture */
    int records;      /* -1 once it has ended */
    int pidfd;        /* -1 on a kernel without them */
};

struct members {
    struct arena *arena;
    int listener;
    struct member *all;
    size_t count, running;
    bool incomplete; /* some capture is not to be trusted, and the user has been told */
};

/* Opens the socket, and names it in the environment. False after a message. */
bool members_listen(struct members *members);

/* Takes in those that wait to join, and finishes those that have ended. */
void members_update(struct members *members);

/* This process has reaped that one. */
void members_note_status(struct members *members, pid_t pid, int status);

/* Finishes those that run on as they stand. They then report for themselves. */
void members_close(struct members *members);
