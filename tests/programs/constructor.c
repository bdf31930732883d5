/* A library whose constructor, which runs under the loader's lock, waits for another thread's first
 * use of CUDA. */
#include <stdatomic.h>
#include <unistd.h>

extern atomic_int stage;

__attribute__((constructor)) static void wait_for_main(void)
{
    stage = 1;
    for (int i = 0; i < 3000 && stage != 2; i++)
        usleep(1000);
    if (stage != 2)
        _exit(9);
}
