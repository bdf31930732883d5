/* Every variable that `cupool run` sets, beyond those of its flags. */
#include "tools/cli/environment.h"

#include <stdlib.h>
#include <string.h>

#include "shim/options/options.h"
#include "tools/base/arena.h"
#include "tools/base/text.h"
#include "tools/cli/layout.h"

static void environment_set(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        must_have(NULL);
}

void environment_set_option(const char *name, const char *value)
{
    char *variable = format_text(OPTION_PREFIX "%s", name);
    environment_set(variable, value);
    free(variable);
}

static bool is_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

static void put_first(const char *name, const char *item)
{
    const char *old = getenv(name);
    size_t length = strlen(item);
    if (!old || !*old) {
        environment_set(name, item);
    } else if (strncmp(old, item, length) != 0 || (old[length] && old[length] != ':')) {
        char *list = format_text("%s:%s", item, old);
        environment_set(name, list);
        free(list);
    }
}

/* The library goes last, since sanitizers and allocators expect to be first. It takes the place of
 * any other copy of itself, which would pool and report everything twice. */
static char *preload_list(const char *library)
{
    const char *old = getenv("LD_PRELOAD");
    char *entries = format_text("%s", old ? old : "");
    char *list = must_have(calloc(strlen(entries) + strlen(library) + 2, 1));
    char *end = list, *rest;
    for (char *entry = strtok_r(entries, " :", &rest); entry; entry = strtok_r(NULL, " :", &rest))
        if (strcmp(basename(entry), LAYOUT_LIBRARY_NAME) != 0)
            end = stpcpy(stpcpy(end, entry), ":");
    stpcpy(end, library);
    free(entries);
    return list;
}

bool environment_preload(void)
{
    char *library = layout_find(LAYOUT_LIBRARY);
    if (!library)
        return false;
    char *list = preload_list(library);
    environment_set("LD_PRELOAD", list);
    free(list);
    free(library);
    /* AddressSanitizer refuses to start behind any preload, lest that replace malloc; ours does
     * not. It is always set, since the sanitized program may be a script's child. */
    put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

/* A sitecustomize module does what no variable can. */
bool environment_reach_python(void)
{
    char *python = layout_find(LAYOUT_PYTHON);
    if (!python)
        return false;
    put_first("PYTHONPATH", python);
    free(python);
    return true;
}

void environment_see_through(void)
{
    environment_set("PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
    environment_set("NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0");
    environment_set("XLA_PYTHON_CLIENT_ALLOCATOR", "platform");
    environment_set("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    if (!is_set(OPTION_PREFIX "FREE"))
        environment_set_option("FREE", "fence");
}
