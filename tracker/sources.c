#include "tracker/sources.h"

#include <string.h>

static struct sources own_sources;
struct sources *source_table = &own_sources;

int sources_open(const char *name)
{
    unsigned number = DRIVER_SOURCE + 1;
    while (number <= source_table->added &&
           strncmp(source_table->all[number].name, name, MAX_SOURCE_NAME) != 0)
        number++;
    if (number == OBJECT_SOURCE)
        return -1;
    if (number > source_table->added)
        strncpy(source_table->all[++source_table->added].name, name, MAX_SOURCE_NAME);
    return (int)number;
}

unsigned sources_count(void)
{
    return source_table->added + 1;
}

struct source *sources_get(unsigned number)
{
    return &source_table->all[number];
}
