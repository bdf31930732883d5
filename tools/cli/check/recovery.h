/* Brings up to date the capture of a process that did not end by exit. */
#pragma once

#include "tools/base/files.h"

struct ending {
    const char *reason;
    bool complete; /* the program chose to end, so what it still held is leaked */
};

/* `records` is the file of tracker/remains.h. A capture that was written at exit is left alone. */
bool recover_capture(const char *path, int records, struct ending ending, struct failure *failure);
