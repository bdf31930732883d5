/* Looks up exported symbols in the loaded modules' own tables. Unlike dlsym this sees libraries
 * loaded with RTLD_LOCAL, and leaves the program's dlerror alone. */
#pragma once

/* The first definition in order of loading, or NULL. Its module may still be being loaded by
 * another thread. Call with no lock held. */
void *symbols_find(const char *name);
void *symbols_find_other(const char *name, const void *unwanted);

/* Calls `found`, under a lock of the loader's, for each such name that a module takes from another.
 */
void symbols_visit_imports(const char *prefix, void (*found)(const char *name, void *argument),
                           void *argument);
