/* Who this process is, and the paths of its files. */
#pragma once

#include "tracker/capture_writer.h"

/* Each is absolute, or NULL for none. */
extern struct identity {
    struct process_identity process;
    char *capture_path, *log_path, *trace_path, *suppressions_path, *command_path, *python_folder;
} identity;

/* At load: what the program may change later, such as its folder. */
void identity_note_start(void);

/* At the first use of CUDA: what a launcher or a fork may have changed since, such as the rank. */
void identity_settle(void);

/* A path in the installation that this library is part of, to be freed; or NULL. */
char *identity_find_beside_library(const char *relative);
