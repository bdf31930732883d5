/* The time that the cache saved, where that can be told within a factor of two. */
#pragma once

#include "tools/report/read/capture.h"

const struct prices *prices_of(const struct capture *capture);
/* 0 if it cannot be told. */
uint64_t time_saved(const struct prices *prices, const struct captured_site *site);
