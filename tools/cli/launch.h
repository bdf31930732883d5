/* Starting a program under the library, for `run` and `check`. */
#pragma once

#include "shim/options/options.h"

/* Checks the settings, reads them into `options`, and prepares the environment. False after a
 * message. */
bool launch_prepare(struct options *options);

/* Becomes the program. If that fails, returns the status that a shell would, after a message. */
int launch(char **program);
