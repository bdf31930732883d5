/* Libraries that come and go, and threads. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/stacks/support.h"
#include "tracker/stacks/symbols.h"

#define FIRST_PLUGIN PLUGIN_FOLDER "/libstacks_plugin_1.so"
#define SECOND_PLUGIN PLUGIN_FOLDER "/libstacks_plugin_2.so"

struct plugin {
    void *handle;
    struct stack *(*call)(struct stack *(*function)(void));
    uintptr_t bias;
};

static struct plugin load(const char *path)
{
    struct plugin plugin = {.handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    struct link_map *module;
    assert_non_null(plugin.handle);
    assert_int_equal(dlinfo(plugin.handle, RTLD_DI_LINKMAP, &module), 0);
    plugin.bias = module->l_addr;
    *(void **)&plugin.call = dlsym(plugin.handle, "plugin_call");
    return plugin;
}

static void unload(struct plugin plugin)
{
    stacks_modules_changed();
    dlclose(plugin.handle);
    stacks_modules_changed();
}

static const struct stack_module *innermost_module(const struct stack *stack)
{
    assert_non_null(stack);
    return stacks_module((uint32_t)frame_of(stack, 0)->module);
}

static void assert_same_file(const char *path, const char *expected)
{
    char real[PATH_MAX], real_expected[PATH_MAX];
    assert_int_equal(path[0], '/');
    assert_non_null(realpath(path, real));
    assert_non_null(realpath(expected, real_expected));
    assert_string_equal(real, real_expected);
}

static void modules_have_absolute_paths_and_build_ids(void **state)
{
    (void)state;
    assert_same_file(innermost_module(hook())->path, "/proc/self/exe");

    assert_int_equal(chdir(PLUGIN_FOLDER), 0);
    struct plugin plugin = load("./libstacks_plugin_1.so");
    assert_int_equal(chdir("/"), 0);
    const struct stack_module *module = innermost_module(plugin.call(checked_hook));
    assert_same_file(module->path, FIRST_PLUGIN);
    assert_string_equal(module->build_id, "0123456789abcde1");
    assert_int_equal(module->bias, plugin.bias);
    unload(plugin);
}

static void symbols_of_local_libraries_are_found(void **state)
{
    (void)state;
    /* One has a GNU hash table, the other a System V one. */
    const char *paths[] = {FIRST_PLUGIN, SECOND_PLUGIN};
    for (unsigned i = 0; i < 2; i++) {
        assert_null(symbols_find("plugin_call"));
        struct plugin plugin = load(paths[i]);
        assert_ptr_equal(symbols_find("plugin_call"), plugin.call);
        assert_ptr_equal(symbols_find("hook"), hook);
        unload(plugin);
    }
}

static void a_library_at_a_reused_address_gets_its_own_frames(void **state)
{
    (void)state;
    const char *paths[] = {FIRST_PLUGIN, SECOND_PLUGIN};
    uintptr_t last_bias = 0;
    unsigned reused = 0;
    for (volatile unsigned i = 0; i < 8; i++) {
        struct plugin plugin = load(paths[i % 2]);
        reused += plugin.bias == last_bias;
        last_bias = plugin.bias;
        assert_same_file(innermost_module(plugin.call(checked_hook))->path, paths[i % 2]);
        unload(plugin);
    }
    assert_true(reused > 0);
}

static void reloading_at_new_addresses_records_nothing_new(void **state)
{
    (void)state;
    uint32_t records = 0;
    for (volatile unsigned i = 0; i < 100; i++) {
        struct plugin plugin = load(FIRST_PLUGIN);
        assert_non_null(plugin.call(checked_hook));
        unload(plugin);
        /* Occupies the library's place. */
        assert_ptr_not_equal(
            mmap((void *)plugin.bias, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
            MAP_FAILED);
        uint32_t now = stacks_count() + stacks_frame_count() + stacks_module_count();
        assert_true(records == 0 || records == now);
        records = now;
    }
}

enum { THREADS = 8, LEVELS = 9, PATHS = 1 << LEVELS };

static _Atomic unsigned running;

static void *visit_paths(void *result)
{
    struct stack **stacks = result;
    for (volatile unsigned i = 0; i < 4 * PATHS; i++)
        stacks[i % PATHS] = descend(i % PATHS, LEVELS, hook);
    running--;
    return NULL;
}

static void assert_views_are_whole(void)
{
    uint32_t stacks = stacks_count(), frames = stacks_frame_count();
    int32_t modules = (int32_t)stacks_module_count();
    const struct stack *newest = stacks_get(stacks - 1);
    assert_int_equal(newest->id, stacks - 1);
    for (unsigned i = 0; i < newest->native_count; i++) {
        assert_true(newest->frames[i] < frames);
        assert_true(frame_of(newest, i)->module < modules);
    }
}

static void threads_agree_while_libraries_come_and_go(void **state)
{
    (void)state;
    static struct stack *stacks[THREADS][PATHS];
    pthread_t threads[THREADS];
    running = THREADS;
    for (unsigned i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, visit_paths, stacks[i]), 0);
    for (unsigned i = 0; running; i++) {
        unload(load(i % 2 ? FIRST_PLUGIN : SECOND_PLUGIN));
        assert_views_are_whole();
    }
    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (unsigned i = 1; i < THREADS; i++)
        assert_memory_equal(stacks[i], stacks[0], sizeof stacks[0]);
    for (unsigned path = 1; path < PATHS; path++)
        assert_ptr_not_equal(stacks[0][path], stacks[0][path - 1]);
}

static pthread_key_t late_key;
static unsigned late_captures;

static void capture_in_destructor(void *value)
{
    late_captures += checked_hook() != NULL;
    if (late_captures == 1)
        pthread_setspecific(late_key, value);
}

static void *capture_and_exit(void *argument)
{
    pthread_setspecific(late_key, argument);
    return checked_hook();
}

static void a_small_thread_may_capture_until_its_last_destructor(void **state)
{
    (void)state;
    pthread_attr_t attributes;
    pthread_t thread;
    void *stack = NULL;
    pthread_key_create(&late_key, capture_in_destructor);
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN), 0);
    assert_int_equal(pthread_create(&thread, &attributes, capture_and_exit, &late_key), 0);
    pthread_join(thread, &stack);
    pthread_attr_destroy(&attributes);
    assert_non_null(stack);
    assert_int_equal(late_captures, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modules_have_absolute_paths_and_build_ids),
        cmocka_unit_test(symbols_of_local_libraries_are_found),
        cmocka_unit_test(a_library_at_a_reused_address_gets_its_own_frames),
        cmocka_unit_test(reloading_at_new_addresses_records_nothing_new),
        cmocka_unit_test(threads_agree_while_libraries_come_and_go),
        cmocka_unit_test(a_small_thread_may_capture_until_its_last_destructor),
    };
    stacks_init(DEPTH);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
