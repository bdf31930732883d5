#include "shim/options/settings.h"

#include <string.h>
#include <unistd.h>

struct settings settings;

static void keep_complaint(const char *problem, void *kept)
{
    unsigned *count = kept;
    if (*count < MAX_COMPLAINTS && (settings.complaints[*count] = strdup(problem)))
        ++*count;
}

void settings_read(void)
{
    options_read(&settings.options, environ, keep_complaint, &(unsigned){0});
    settings.caching = options_cache(&settings.options);
    settings.guarding = options_guard(&settings.options);
    settings.tracking = options_track(&settings.options);
}
