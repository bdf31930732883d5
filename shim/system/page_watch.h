/* Tells whether a range of host memory still has the pages that it had, by userfaultfd in
 * write-protect mode with nothing protected: no access ever faults, but the kernel reports each
 * unmap, discard and move. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE_WATCH_SLOTS 1024
#define NOT_WATCHED (-1)

/* Returns 0, or the errno value with which the kernel refused. */
int page_watch_start(void);

/* Returns a watch, or NOT_WATCHED: the memory is not private and anonymous, or no slot is left. */
int page_watch_add(uintptr_t address, size_t size);
/* Ends a watch, in two steps since the first makes no system call. */
void page_watch_retire(int watch);
void page_watch_sweep(void);

/* Makes no system call. After page_watch_catch_up it knows of every change that has returned to the
 * program, and after page_watch_probe also of those that another thread is still making. */
bool page_watch_is_stale(int watch);
void page_watch_catch_up(void);
void page_watch_probe(int watch);

/* After a fork: private pages may now be copied on write. */
void page_watch_mark_all_stale(void);
void page_watch_forget_in_child(void);
