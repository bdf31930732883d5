/* A device's account as text. */
#pragma once

#include "tools/base/text.h"
#include "tools/report/report.h"

/* Each part, with up to `lines` of its lines. */
void print_account_parts(struct text *text, const struct device_account *account, int indent,
                         size_t lines);
/* The same under a title. */
void print_account(struct text *text, const struct device_account *account, size_t lines);

/* "in tensors of PyTorch", to be freed. */
char *part_title(const struct device *device, const struct part *part);
