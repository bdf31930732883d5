/* One executable or shared library on disk, as a source of names. Only local files are read, and
 * only those that belong to the very build that ran. */
#pragma once

#include "tools/report/read/capture.h"

struct binary;

struct binary_request {
    const struct captured_module *module;
    uint64_t started;         /* of the process: all there is to go by without a build-id */
    const char *debug_folder; /* searched before /usr/lib/debug; or NULL */
    bool want_lines;
};

/* Never NULL: one that cannot be used gives no names. */
struct binary *binary_open(const struct binary_request *request, struct arena *arena);
void binary_close(struct binary *binary);

/* Why it gives no names, such as "has changed since the run"; or NULL. */
const char *binary_problem(const struct binary *binary);
/* For a return address less the module's bias. */
struct source_names binary_names(struct binary *binary, uint64_t offset);
