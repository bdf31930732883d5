/* The first context and allocation, while the program's own locks or the loader's are taken. */
#include "tests/contract/probe.h"

#include <dlfcn.h>
#include <stdatomic.h>

atomic_int stage;
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void use_cuda(void)
{
    CUdeviceptr address;
    MUST(cuDevicePrimaryCtxRetain(&ctx, 0));
    MUST(cuCtxSetCurrent(ctx));
    MUST(cuMemAlloc(&address, MiB));
    MUST(cuMemFree(address));
}

static void *load(void *path)
{
    return dlopen(path, RTLD_NOW);
}

static void lock(void)
{
    stage = 2;
    pthread_mutex_lock(&library_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&library_lock);
}

static void wait_for_stage(int wanted)
{
    while (stage != wanted)
        usleep(1000);
}

static void *allocate_under_the_lock(void *unused)
{
    pthread_mutex_lock(&library_lock);
    stage = 1;
    wait_for_stage(2);
    use_cuda();
    unlock();
    return unused;
}

/* As a linked library's constructor can, this registers its handlers before a preload does. */
static void register_early(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "early_atfork") == 0)
        pthread_atfork(lock, unlock, unlock);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const early)(int, char **) = register_early;

int main(int argc, char **argv)
{
    pthread_t other;
    void *loaded = NULL;
    MUST(cuInit(0));
    if (argc > 2) {
        pthread_create(&other, NULL, load, argv[2]);
        wait_for_stage(1);
        use_cuda();
        stage = 2;
        pthread_join(other, &loaded);
        return !loaded;
    }
    if (strcmp(argv[1], "atfork") == 0)
        pthread_atfork(lock, unlock, unlock);
    use_cuda();
    pthread_create(&other, NULL, allocate_under_the_lock, NULL);
    wait_for_stage(1);
    pid_t child = fork();
    if (!child)
        _exit(0);
    return waitpid(child, NULL, 0) != child || pthread_join(other, NULL);
}
