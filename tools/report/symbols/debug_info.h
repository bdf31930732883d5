/* Source lines and inlined calls from DWARF. */
#pragma once

#include "tools/report/read/capture.h"

#include <libelf.h>

struct debug_info;

/* NULL if the file has no DWARF. Names are interned in the arena. */
struct debug_info *debug_info_open(Elf *elf, struct arena *arena);
void debug_info_close(struct debug_info *info);

/* No names if the address is not covered. `symbol` is the linker's name for the code, or NULL. */
struct source_names debug_info_names(struct debug_info *info, uint64_t address, const char *symbol);
