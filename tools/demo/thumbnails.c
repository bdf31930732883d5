/* The demo: a program that knows nothing of cupool. It takes buffers for every frame of a video,
 * and forgets one of them whenever it skips a frame. */
#include <cuda.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES = 200, FRAME_BYTES = 1920 * 1080 * 4, THUMBNAIL_BYTES = 320 * 180 * 4 };

static void check(CUresult status)
{
    if (status != CUDA_SUCCESS) {
        fprintf(stderr, "thumbnails: CUDA error %d\n", status);
        exit(1);
    }
}

static CUdeviceptr upload_frame(int brightness)
{
    void *staging;
    CUdeviceptr frame;
    check(cuMemAllocHost(&staging, FRAME_BYTES));
    check(cuMemAlloc(&frame, FRAME_BYTES));
    memset(staging, brightness, FRAME_BYTES);
    check(cuMemcpyHtoD(frame, staging, FRAME_BYTES));
    check(cuMemFreeHost(staging));
    return frame;
}

static bool is_black(CUdeviceptr frame)
{
    unsigned char pixel;
    check(cuMemcpyDtoH(&pixel, frame, sizeof pixel));
    return pixel == 0;
}

static bool make_thumbnail(int brightness)
{
    CUdeviceptr frame = upload_frame(brightness);
    if (is_black(frame))
        return false; /* the bug: nobody frees the frame */

    CUdeviceptr thumbnail;
    check(cuMemAlloc(&thumbnail, THUMBNAIL_BYTES));
    check(cuMemcpyDtoD(thumbnail, frame, THUMBNAIL_BYTES));
    check(cuMemFree(thumbnail));
    check(cuMemFree(frame));
    return true;
}

int main(void)
{
    CUdevice device;
    CUcontext context;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));

    int made = 0;
    for (int i = 0; i < FRAMES; i++)
        made += make_thumbnail(i % 20);
    printf("%d thumbnails from %d frames\n", made, FRAMES);
    return 0;
}
