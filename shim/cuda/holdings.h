/* Who holds what at one moment, for the report's account of a device. Call without a lock. */
#pragma once

#include "tracker/capture_writer.h"

/* Only the latest is kept. */
void holdings_note_out_of_memory(int event);
/* Before the program's end frees everything. Only the first call counts. */
void holdings_note_the_end(void);

/* The same, with the latest figures for what lies outside the blocks. Call once. */
void holdings_update_the_end(void);
/* Copies for a capture. Before the end, the second is of this moment. */
void holdings_describe(struct holdings *copies[HOLDINGS_COUNT]);
