/* The options of this process, as the library read them. They never change afterwards. */
#pragma once

#include "shim/options/options.h"

#define MAX_COMPLAINTS 32

extern struct settings {
    bool caching, tracking, guarding;
    struct options options;
    /* About bad variables; ends with NULL. A process that never uses CUDA must stay silent. */
    char *complaints[MAX_COMPLAINTS + 1];
} settings;

void settings_read(void);
