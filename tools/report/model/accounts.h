/* The account of a device: all its memory at one moment, in parts that do not overlap. */
#pragma once

#include "tools/report/symbols/resolver.h"

/* Adds to the report an account for each device and moment of the capture; with an `event` of 0 or
 * more, for that one alone. `sites` finds the capture's sites by their ids. */
void add_accounts(struct report *report, struct capture *capture, struct resolver *resolver,
                  const struct process *process, struct table **sites, int event);
