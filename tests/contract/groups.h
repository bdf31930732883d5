/* The groups of the contract. Each runs in a process of its own, after start(). */
#pragma once

#include "tests/contract/probe.h"

void arguments(void);
void identity(void);
void contents(void);
void waiting(void);
void contexts(void);
void capture(void);
void registration(void);
void meminfo(void);
void sticky(void);
void forked(void);
void queries(void);
void relaxed(void);
void callbacks(void);
void fence(void);
void context_ids(void);
void other_kinds(void);
void pageable_order(void);
void pageable_errors(void);
