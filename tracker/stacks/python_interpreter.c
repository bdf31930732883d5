/* The search is repeated whenever the loaded modules have changed. An interpreter gets a layout
 * only if its version, its build and the size of its code objects all agree with it. */
#include "tracker/stacks/python_interpreter.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "tracker/stacks/hash.h"
#include "tracker/stacks/python_layouts.h"
#include "tracker/stacks/records.h"
#include "tracker/stacks/symbols.h"
#include "tracker/stacks/table.h"

enum { MAX_INTERPRETER_LOADS = 4096 };

const struct python_interpreter *_Atomic python_interpreter_found;
_Atomic uint64_t python_interpreter_checked_at;

static const char *_Atomic version_text, *_Atomic problem_text;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* orders the results of searches */
static _Atomic uint32_t searched_generation;
static const void *loaded_at_start;

static bool interpreter_matches(const void *item, const void *key)
{
    return memcmp(item, key, sizeof(struct python_interpreter)) == 0;
}

static void fill_interpreter(void *item, uint32_t id, const void *key)
{
    (void)id;
    memcpy(item, key, sizeof(struct python_interpreter));
}

/* Interned, since other threads may go on using one that a later search replaces. */
static struct table interpreters = {
    .limit = MAX_INTERPRETER_LOADS, .matches = interpreter_matches, .fill = fill_interpreter};

struct version {
    long major, minor;
    bool prerelease; /* layouts change until the first release candidate */
};

/* From text such as "3.12.3 (main, ..." or "3.14.0b1 (...". */
static struct version parse_version(const char *text)
{
    struct version version = {0};
    char *rest;
    version.major = strtol(text, &rest, 10);
    if (*rest == '.')
        version.minor = strtol(rest + 1, &rest, 10);
    rest += strspn(rest, ".0123456789");
    version.prerelease = *rest == 'a' || *rest == 'b';
    return version;
}

static int layout_for(struct version version, const char *code_type)
{
    if (version.major != 3 || version.prerelease)
        return ABSENT;
    bool free_threaded = symbols_find("_Py_DecRefShared") != NULL;
    for (int index = 0; index < PYTHON_LAYOUT_COUNT; index++) {
        const struct python_layout *layout = &python_layouts[index];
        if (layout->minor == version.minor && layout->free_threaded == free_threaded &&
            *(const intptr_t *)(code_type + layout->type_basic_size) == layout->code_basic_size)
            return index;
    }
    return ABSENT;
}

static void describe(struct version version, bool readable)
{
    char text[200];
    snprintf(text, sizeof text, "%ld.%ld", version.major, version.minor);
    version_text = records_text(text);
    snprintf(text, sizeof text,
             "Stacks have no Python lines: this build of Python %ld.%ld is not one that cupool "
             "can read (release builds of CPython 3.9 to 3.15, free-threaded to 3.14).",
             version.major, version.minor);
    problem_text = readable ? NULL : records_text(text);
}

void python_interpreter_note_start(void)
{
    loaded_at_start = symbols_find("PyGILState_GetThisThreadState");
}

/* Sets `found`, to NULL if there is no interpreter. False without memory. */
static bool find(const struct python_interpreter **found)
{
    struct python_interpreter python = {.layout = ABSENT};
    *found = NULL;
    void *this_thread = symbols_find("PyGILState_GetThisThreadState");
    if (!this_thread)
        return true;
    const struct python_interpreter *known = python_interpreter_found;
    python.this_thread = (const char *(*)(void))this_thread;
    python.code_type = symbols_find("PyCode_Type");
    if (known && known->this_thread == python.this_thread && known->code_type == python.code_type) {
        *found = known;
        return true;
    }

    /* An interpreter that was loaded late cannot be called until its dlopen ends, in whichever
     * thread. dladdr waits for that. */
    Dl_info module;
    const char *(*get_version)(void) = (const char *(*)(void))symbols_find("Py_GetVersion");
    if (!get_version || (this_thread != loaded_at_start && !dladdr(this_thread, &module)))
        return true;
    struct version version = parse_version(get_version());
    void *is_finalizing = symbols_find("Py_IsFinalizing");
    python.is_finalizing =
        (int (*)(void))(is_finalizing ? is_finalizing : symbols_find("_Py_IsFinalizing"));
    if (python.is_finalizing && python.code_type)
        python.layout = layout_for(version, python.code_type);
    describe(version, python.layout != ABSENT);
    *found = table_intern(&interpreters, (uint32_t)hash_bytes(0, &python, sizeof python), &python,
                          sizeof python);
    return *found != NULL;
}

void python_interpreter_search(void)
{
    uint64_t checked_at = modules_checked_at(modules_changes());
    uint32_t generation = modules_generation();
    const struct python_interpreter *found = NULL;
    bool is_news = generation > searched_generation;
    bool settled = !is_news || find(&found);

    pthread_mutex_lock(&lock);
    if (is_news && generation > searched_generation) {
        python_interpreter_found = found;
        if (settled)
            searched_generation = generation;
    }
    if (settled)
        python_interpreter_checked_at = checked_at;
    pthread_mutex_unlock(&lock);
}

const char *stacks_python_version(void)
{
    return version_text;
}

const char *stacks_python_problem(void)
{
    return problem_text;
}

bool stacks_python_finalizing(void)
{
    /* The caller may hold a lock, so this does not search. While the modules are in doubt the
     * interpreter may be gone, and the last answer stands. */
    static _Atomic bool last_answer;
    bool answer = atomic_load_explicit(&last_answer, memory_order_relaxed);
    if (python_interpreter_checked_at != modules_changes())
        return answer;
    const struct python_interpreter *python = python_interpreter_found;
    bool finalizing = python && python->is_finalizing && python->is_finalizing();
    if (finalizing != answer)
        atomic_store_explicit(&last_answer, finalizing, memory_order_relaxed);
    return finalizing;
}
