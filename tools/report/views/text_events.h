/* Out-of-memory and misuse in words, with the lines involved. */
#pragma once

#include "tools/base/text.h"
#include "tools/report/report.h"

/* As one of a report's list. */
/* With up to `lines` for each part of its account. The exit report is `brief`. */
void print_event(struct text *text, const struct report *report, const struct event *event,
                 size_t lines, bool brief);
/* As a message of its own, the moment it happens. */
void print_event_now(struct text *text, const struct report *report, const struct event *event);

const char *event_title(const struct event *event);

/* "4 bytes at offset 1000 of a block of 1000 bytes", to be freed. */
char *damage_text(const struct event *event);
