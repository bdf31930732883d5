/* Loads the interpreter library named by its argument late and privately, runs and unloads it, and
 * prints what a stack says of Python at each step. */
#include <dlfcn.h>
#include <stdio.h>

#include "tracker/stacks/stack_walk.h"

__attribute__((noinline)) static void show(const char *step)
{
    const struct stack *stack = stack_walk(STACK_ORIGIN());
    printf("%s:%s", step, stack->native_count ? "" : " no native frames");
    for (unsigned i = 0; i < stack->python_count; i++) {
        const struct stack_frame *frame = stacks_frame(stack->frames[stack->native_count + i]);
        printf(" %s:%u", frame->function, frame->line);
    }
    printf("%s\n", stacks_python_finalizing() ? " finalizing" : "");
}

static int call_back(void *unused)
{
    (void)unused;
    show("running");
    return 0;
}

static void run(void *library)
{
    void (*initialize)(int) = (void (*)(int))dlsym(library, "Py_InitializeEx");
    void (*finalize)(void) = (void (*)(void))dlsym(library, "Py_Finalize");
    int (*run_string)(const char *) = (int (*)(const char *))dlsym(library, "PyRun_SimpleString");
    int (*add_pending_call)(int (*)(void *), void *) =
        (int (*)(int (*)(void *), void *))dlsym(library, "Py_AddPendingCall");
    if (!initialize || !finalize || !run_string || !add_pending_call)
        return;
    initialize(0);
    show("started");
    /* Extension modules, ctypes among them, cannot load into a private interpreter. */
    run_string("pass");
    add_pending_call(call_back, NULL);
    run_string("for _ in range(1000): pass");
    finalize();
    show("finished");
}

int main(int count, char **arguments)
{
    stacks_init(64);
    show("before");
    void *library = count == 2 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library)
        return 2;

    bool missing = !dlsym(library, "no_such_symbol");
    show("loaded");
    printf("dlerror: %s\n", missing && dlerror() ? "kept" : "lost");
    run(library);

    stacks_modules_changed();
    dlclose(library);
    stacks_modules_changed();
    show("unloaded");
    const char *version = stacks_python_version(), *problem = stacks_python_problem();
    printf("version: %s\nproblem: %s\n", version ? version : "none", problem ? problem : "none");
    return 0;
}
