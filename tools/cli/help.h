/* The option table as flags, for a terminal and for the man page. */
#pragma once

#include "shim/options/options.h"
#include "tools/base/format.h"

/* "--max-cached" for MAX_CACHED. */
struct short_text option_flag(const struct option_row *row);
/* Whether its flag needs no value. */
bool option_is_switch(const struct option_row *row);

void help_print_options(void);
