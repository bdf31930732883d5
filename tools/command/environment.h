/* Prepares this process's environment for a program that it will start. */
#pragma once

#include <stdbool.h>

void environment_set(const char *name, const char *value);

/* These return false after a message. */
bool environment_preload(void);
bool environment_see_through(void);
