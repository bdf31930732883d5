/* Registered host memory. */
#include "tests/contract/groups.h"

void registration(void)
{
    char *h = host_pages(8 * MiB);
    CUdeviceptr d = reused(8 * MiB), mapped;
    CUstream s = side_stream();
    unsigned type;
    unsigned char byte;
    SAY("register of 0 bytes", cuMemHostRegister(h, 0, 0));
    SAY("register of NULL", cuMemHostRegister(NULL, 64, 0));
    SAY("unregister of an unregistered range", cuMemHostUnregister(h));
    SAY("register", cuMemHostRegister(h + 64, MiB, 0));
    SAY("the same again", cuMemHostRegister(h + 64, MiB, 0));
    SAY("an overlapping range", cuMemHostRegister(h + MiB / 2, MiB, 0));
    SAY("a neighbour on the same page", cuMemHostRegister(h + 64 + MiB, 100, 0));
    SAY("  unregister it", cuMemHostUnregister(h + 64 + MiB));
    SAY("unregister of an interior pointer", cuMemHostUnregister(h + 8192));
    SAY("host free of a registered range", cuMemFreeHost(h + 64));
    SAY("copy that starts inside and ends outside", cuMemcpyHtoD(d, h + 64, 2 * MiB));
    SAY("copy that starts outside and ends inside", cuMemcpyHtoD(d, h, MiB));
    SAY("unregister", cuMemHostUnregister(h + 64));
    SAY("second unregister", cuMemHostUnregister(h + 64));
    SAY("memory type after unregister",
        cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)(h + 64)));
    SAY("device pointer after unregister", cuMemHostGetDevicePointer(&mapped, h + 64, 0));
    SAY("copy across the old end after unregister", cuMemcpyHtoD(d, h + 64, 2 * MiB));
    for (int registered = 1; registered >= 0; registered--) {
        MUST(cuMemHostRegister(h, 16 * KiB, 0));
        if (!registered)
            MUST(cuMemHostUnregister(h));
        h[0] = 1;
        MUST(spin(s, 100));
        MUST(cuMemcpyHtoDAsync(d, h, 16 * KiB, s));
        h[0] = 2;
        MUST(cuStreamSynchronize(s));
        MUST(cuMemcpyDtoH(&byte, d, 1));
        printf("async copy from %s memory reads it %s\n",
               registered ? "registered" : "unregistered",
               byte == 1 ? "before returning" : "later");
        if (registered)
            MUST(cuMemHostUnregister(h));
    }
    for (int unregister = 1; unregister >= 0; unregister--) {
        h[0] = 3;
        MUST(cuMemHostRegister(h, MiB, 0));
        if (unregister)
            MUST(cuMemHostUnregister(h));
        if (mmap(h, MiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
            h)
            exit(1);
        h[0] = 4;
        if (unregister)
            MUST(cuMemHostRegister(h, MiB, 0));
        MUST(cuMemcpyHtoD(d, h, MiB));
        MUST(cuMemcpyDtoH(&byte, d, 1));
        printf("range remapped %s: the copy reads the %s pages\n",
               unregister ? "between two registrations" : "while registered",
               byte == 4 ? "new" : "old");
        MUST(cuMemHostUnregister(h));
    }
}
