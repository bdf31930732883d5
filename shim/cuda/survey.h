/* Names the memory of a device that lies outside the process's blocks. Call without a lock. */
#pragma once

#include "tracker/stacks/stacks.h"

/* Other processes cost milliseconds to ask about, so only some surveys do. */
enum survey_depth { SURVEY_QUICK, SURVEY_IF_LARGE, SURVEY_ALL };

void survey_devices(enum survey_depth depth);
/* The stack that has set the current context's stack limit; NULL unless tracking. */
void survey_note_stack_limit(const struct stack *stack);
