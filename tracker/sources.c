#include "tracker/sources.h"

#include <string.h>

static struct source sources[MAX_SOURCES];
static unsigned added;

int sources_open(const char *name)
{
    unsigned number = DRIVER_SOURCE + 1;
    while (number <= added && strncmp(sources[number].name, name, MAX_SOURCE_NAME) != 0)
        number++;
    if (number == OBJECT_SOURCE)
        return -1;
    if (number > added)
        strncpy(sources[++added].name, name, MAX_SOURCE_NAME);
    return (int)number;
}

unsigned sources_count(void)
{
    return added + 1;
}

struct source *sources_get(unsigned number)
{
    return &sources[number];
}
