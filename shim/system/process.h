/* Facts about this process, from the kernel and the loader. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Physical memory, or the control group's limit if that is lower. */
uint64_t process_ram_bytes(void);

/* How many the calling thread may use, by its affinity and its control group's quota. */
unsigned process_cpus(void);

/* Whether a loaded library's file name begins with `prefix`. Takes the loader's lock. */
bool process_has_library(const char *prefix);

/* Whether the path of some mapping contains `text`. */
bool process_maps_file(const char *text);

/* Whether every page of the range is private anonymous memory. */
bool process_range_is_anonymous(uintptr_t start, uintptr_t end);

/* The count of threads that still run, if the main thread has ended; else -1. */
int process_threads_outliving_main(void);

/* The loader's name for the library that holds an address; or NULL. Unlike dladdr, it does not wait
 * while another thread runs a library's constructors. */
const char *process_library_at(const void *address);

struct process_status {
    int threads; /* 0 if unknown */
    bool traced;
};

struct process_status process_status(void);

/* No later than the fork that made the process; an exec leaves it alone. */
time_t process_start_time(void);

/* Whether the page is not in the host's memory; false if that cannot be told. */
bool process_page_is_absent(uintptr_t address);
