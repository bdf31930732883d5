/* Prepares this process's environment for a program that it will start. */
#pragma once

#include <stdbool.h>

/* `name` is without the prefix. */
void environment_set_option(const char *name, const char *value);

/* These return false after a message. */
bool environment_preload(void);
bool environment_reach_python(void);

void environment_see_through(void);
