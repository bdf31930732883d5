/* CUPOOL_WHY: when to look at what keeps the memory. The look itself is tools/python/cupool_why.
 * Call without a lock. */
#pragma once

void why_start(void);

/* As soon as the interpreter lets another thread run. */
void why_look_soon(void);
/* On this thread, which must be at a point where Python code may run. */
void why_look_now(void);
/* Without the GIL: waits for a look that is under way, and allows no more. */
void why_stop(void);

/* The findings, as a list in JSON. The second returns a copy to free, or NULL. */
void why_keep_findings(const char *findings);
char *why_findings(void);
