/* What a block is: arguments, identity, contents and accounting. */
#include "tests/contract/groups.h"

void arguments(void)
{
    CUdeviceptr p = 1;
    void *h = &p;
    SAY("alloc of 0 bytes", cuMemAlloc(&p, 0));
    SAY("alloc into NULL", cuMemAlloc(NULL, 64));
    SAY("alloc of 1 PiB", cuMemAlloc(&p, (size_t)1 << 50));
    SAY("alloc of SIZE_MAX", cuMemAlloc(&p, SIZE_MAX));
    SAY("free of 0", cuMemFree(0));
    SAY("free of a stack address", cuMemFree((CUdeviceptr)&p));
    p = reused(4 * MiB);
    SAY("free of an interior pointer", cuMemFree(p + 512));
    SAY("host free of a device pointer", cuMemFreeHost((void *)p));
    SAY("free", cuMemFree(p));
    SAY("second free", cuMemFree(p));
    SAY("host alloc of 0 bytes", cuMemHostAlloc(&h, 0, 0));
    FACT("  gives NULL", h == NULL);
    SAY("host alloc with unknown flags", cuMemHostAlloc(&h, 64, 0x80));
    SAY("host free of NULL", cuMemFreeHost(NULL));
    MUST(cuMemHostAlloc(&h, MiB, 0));
    SAY("device free of a host pointer", cuMemFree((CUdeviceptr)h));
    SAY("host free", cuMemFreeHost(h));
    SAY("second host free", cuMemFreeHost(h));
    CUstream s = side_stream();
    p = reused(4 * MiB);
    SAY("cuMemFreeAsync of a cuMemAlloc block", cuMemFreeAsync(p, s));
    MUST(cuStreamSynchronize(s));
    SAY("  then cuMemFree of it", cuMemFree(p));
    MUST(cuMemAllocAsync(&p, MiB, s));
    SAY("cuMemFree of a cuMemAllocAsync block", cuMemFree(p));
    size_t pitch, widths[] = {1, 512, 513, 5000};
    for (int i = 0; i < 4; i++) {
        MUST(cuMemAllocPitch(&p, &pitch, widths[i], 7, 4));
        printf("pitch of width %zu: %zu\n", widths[i], pitch);
        MUST(cuMemFree(p));
    }
    SAY("pitch with element size 3", cuMemAllocPitch(&p, &pitch, 64, 7, 3));
}

void identity(void)
{
    size_t sizes[] = {1, 1000, 300 * KiB + 1, 3 * MiB + 5, 100 * MiB + 5}, size;
    for (int i = 0; i < 5; i++) {
        CUdeviceptr base, p = reused(sizes[i]);
        MUST(cuMemGetAddressRange(&base, &size, p + sizes[i] / 2));
        printf("range of %zu bytes: own base %d, size %zu", sizes[i], base == p, size);
        MUST(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, p));
        printf(", RANGE_SIZE %zu, aligned to 512 %d", size, p % 512 == 0);
        printf(", to 2 MiB %s\n", sizes[i] < 2 * MiB ? "-" : p % (2 * MiB) ? "0" : "1");
        SAY("  memset one byte past the end", cuMemsetD8(p, 0, sizes[i] + 1));
        MUST(cuMemFree(p));
    }
    unsigned long long first, second;
    unsigned on = 1, flag = 0;
    CUdeviceptr p = reused(8 * MiB), base;
    MUST(cuMemFree(p));
    SAY("range of a freed block", cuMemGetAddressRange(&base, &size, p));
    SAY("memory type of a freed block",
        cuPointerGetAttribute(&flag, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, p));
    SAY("memset of a freed block", cuMemsetD8(p, 0, 16));
    MUST(cuMemAlloc(&p, 8 * MiB));
    MUST(cuPointerGetAttribute(&first, CU_POINTER_ATTRIBUTE_BUFFER_ID, p));
    MUST(cuMemFree(p));
    MUST(cuMemAlloc(&p, 8 * MiB));
    MUST(cuPointerGetAttribute(&second, CU_POINTER_ATTRIBUTE_BUFFER_ID, p));
    FACT("the next block has a new BUFFER_ID", first != second);
    MUST(cuMemFree(p));
    MUST(cuMemAlloc(&p, 8 * MiB));
    MUST(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p));
    MUST(cuMemFree(p));
    MUST(cuMemAlloc(&p, 8 * MiB));
    MUST(cuPointerGetAttribute(&flag, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p));
    FACT("the next block inherits SYNC_MEMOPS", flag);
    MUST(cuMemFree(p));
    void *h;
    for (unsigned flags = 0; flags < 8; flags++) {
        MUST(cuMemHostAlloc(&h, MiB, flags));
        MUST(cuMemHostGetFlags(&flag, h));
        printf("flags of a host block made with %u: %u\n", flags, flag);
        MUST(cuMemFreeHost(h));
    }
}

void contents(void)
{
    size_t sizes[] = {4 * KiB, 8 * MiB};
    CUdeviceptr neighbour, p;
    unsigned char byte, *h;
    MUST(cuMemAlloc(&neighbour, 256));
    for (int i = 0; i < 2; i++) {
        MUST(cuMemAlloc(&p, sizes[i]));
        MUST(cuMemsetD8(p, 0xAB, sizes[i]));
        MUST(cuMemFree(p));
        MUST(cuMemAlloc(&p, sizes[i]));
        MUST(cuMemcpyDtoH(&byte, p + 100, 1));
        printf("device block of %zu bytes after reuse: %s\n", sizes[i], byte ? "old data" : "zero");
        MUST(cuMemHostAlloc((void **)&h, sizes[i], 0));
        memset(h, 0xAB, sizes[i]);
        MUST(cuMemFreeHost(h));
        MUST(cuMemHostAlloc((void **)&h, sizes[i], 0));
        printf("host block of %zu bytes after reuse: %s\n", sizes[i], h[100] ? "old data" : "zero");
    }
}

void meminfo(void)
{
    size_t before, during, after, total, sizes[] = {1, MiB, MiB + 1, 2 * MiB + 1, 101 * MiB};
    CUdeviceptr p;
    for (int i = 0; i < 5; i++) {
        MUST(cuMemGetInfo(&before, &total));
        MUST(cuMemAlloc(&p, sizes[i]));
        MUST(cuMemGetInfo(&during, &total));
        MUST(cuMemFree(p));
        MUST(cuMemGetInfo(&after, &total));
        printf("alloc of %zu bytes takes %zu MiB, and free leaves %zu MiB taken\n", sizes[i],
               (before - during) / MiB, (before - after) / MiB);
    }
}

static void describe_pointer(const char *label, CUdeviceptr p)
{
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER,   CU_POINTER_ATTRIBUTE_HOST_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    CUcontext owner = NULL;
    unsigned type = 0;
    CUdeviceptr device = 0, host = 0, start = 0;
    size_t size = 0;
    int ordinal = 0;
    void *values[] = {&owner, &type, &device, &host, &start, &size, &ordinal};
    SAY(label, cuPointerGetAttributes(7, names, values, p));
    printf("  context %d, type %u, device pointer %s, host pointer %s, start %s, size %zu, "
           "device %d\n",
           owner != NULL, type,
           device == p ? "same"
           : device    ? "other"
                       : "0",
           host == p ? "same"
           : host    ? "other"
                     : "0",
           start == p ? "same"
           : start    ? "other"
                      : "0",
           size, ordinal);
}

void queries(void)
{
    CUdeviceptr p = reused(3 * MiB + 5), base, mapped;
    CUipcMemHandle handle;
    size_t size = 0, pitch;
    unsigned value = 1;
    char *h;
    describe_pointer("attributes of a block", p);
    describe_pointer("attributes past its end", p + 3 * MiB + 4096);
    SAY("range of its last byte", cuMemGetAddressRange(&base, &size, p + 3 * MiB + 4));
    SAY("range past its end", cuMemGetAddressRange(&base, &size, p + 3 * MiB + 5));
    SAY("range with no results", cuMemGetAddressRange(NULL, NULL, p));
    MUST(cuMemFree(p));
    describe_pointer("attributes of a freed block", p);
    describe_pointer("attributes of address 4096", 4096);
    SAY("IPC handle of a freed block", cuIpcGetMemHandle(&handle, p));
    SAY("attribute set on a freed block",
        cuPointerSetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p));
    SAY("cuMemFreeAsync of a freed block", cuMemFreeAsync(p, NULL));
    for (int round = 0; round < 2; round++) {
        MUST(cuMemAllocPitch(&p, &pitch, 5000, 1001, 4));
        MUST(cuMemGetAddressRange(&base, &size, p));
        printf("range of 1001 rows of 5000: %zu\n", size);
        MUST(cuMemFree(p));
        MUST(cuMemAllocHost((void **)&h, 300001));
        describe_pointer("attributes of a host block", (CUdeviceptr)h);
        SAY("its range", cuMemGetAddressRange(&base, &size, (CUdeviceptr)h + 9));
        printf("  own base %d, size %zu\n", base == (CUdeviceptr)h, size);
        SAY("registering it", cuMemHostRegister(h, 4096, 0));
        SAY("unregistering it", cuMemHostUnregister(h));
        MUST(cuMemFreeHost(h));
    }
    describe_pointer("attributes of a freed host block", (CUdeviceptr)h);
    SAY("flags of a freed host block", cuMemHostGetFlags(&value, h));
    SAY("device pointer of a freed host block", cuMemHostGetDevicePointer(&mapped, h, 0));
    SAY("pitch of width 0", cuMemAllocPitch(&p, &pitch, 0, 7, 4));
    SAY("pitch of height 0", cuMemAllocPitch(&p, &pitch, 64, 0, 4));
    SAY("pitch into NULL", cuMemAllocPitch(&p, NULL, 5000, 1001, 4));
    SAY("pitch that overflows", cuMemAllocPitch(&p, &pitch, 5000, SIZE_MAX / 1024, 4));
    for (unsigned element = 4; element <= 16; element *= 2) {
        MUST(cuMemAllocPitch(&p, &pitch, 3 * MiB + 1, 1, element));
        printf("pitch of one wide row, element size %u: %zu\n", element, pitch);
        MUST(cuMemFree(p));
    }
}
