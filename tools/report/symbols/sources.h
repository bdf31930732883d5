/* The text of source lines: as a capture saved it, or else from the file. */
#pragma once

#include "tools/report/read/capture.h"

struct source_finder {
    struct arena *lasting;
    struct capture *capture;
    struct table *lines, *files;
};

struct source_finder source_finder_for(struct capture *capture, struct arena *lasting);
/* Without its indentation; NULL if the file is missing, or has changed since the process started.
 * A line that is read from its file is added to the capture, for capture_save. */
const char *source_of(struct source_finder *finder, const struct frame *frame);
