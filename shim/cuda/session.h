/* Starts the library's threads, files and handlers, at the process's first use of CUDA. */
#pragma once

#include <stdbool.h>

/* Before the first context or block on a device. False for one that is left alone. */
bool session_open_device(int ordinal);

/* Call early: handlers that are registered later prepare for a fork before this library does. */
void session_watch_forks(void);
