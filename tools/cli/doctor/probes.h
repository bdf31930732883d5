/* The doctor's experiments. Each runs in a process of its own, and ends it with conclude(). */
#pragma once

enum outcome { OUTCOME_WORKS = 0, OUTCOME_FAILS = 1, OUTCOME_NOT_TRIED = 77 };

/* Prints the finding on standard output, and exits with the outcome. */
_Noreturn void conclude(enum outcome outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Without the preload. */
void probe_settings(void);
void probe_driver(void);

/* Under the preload. */
void probe_library(void);
void probe_hooks(void);
void probe_fence(void); /* with CUPOOL_FREE=fence */
void probe_python(void);
void probe_userfaultfd(void);
