/* The result of a replay, on standard output. */
#pragma once

#include "tools/replay/replay.h"

void replay_print_text(const struct replay_result *result, unsigned passes, bool timed);
void replay_print_json(const struct replay_result *result, unsigned passes, bool timed);
