/* A diff as text and as JSON. */
#pragma once

#include "tools/base/text.h"
#include "tools/report/model/diff.h"

/* `top` limits the changes listed; 0 for all. */
void print_diff(struct text *text, const struct diff *diff, size_t top);
bool write_diff_json(const struct diff *diff, size_t top, FILE *out);
