/* A report in the format, and at the place, that the flags ask for. Each function returns the exit
 * status. */
#pragma once

#include "tools/cli/report_flags.h"

struct view {
    struct common_settings common;
    bool stacks;
};

int show_report(const struct report *report, const struct view *view);

/* In place of the last one shown: a file is replaced in one step, and a terminal is redrawn. */
int show_report_again(const struct report *report, const struct view *view);

/* Of the terminal on standard output; 0 if there is none. */
unsigned terminal_rows(void);
