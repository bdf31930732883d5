"""A video loop: register the camera's frame, filter it in pitched memory, read it back pinned."""

import ctypes
import sys

import numpy
import pycuda.autoinit  # noqa: F401
import steps
from pycuda import driver
from pycuda.compiler import SourceModule

WIDTH, HEIGHT = 1920, 1080
ROW_BYTES = WIDTH * 4

libcuda = ctypes.CDLL("libcuda.so.1")
brighten = SourceModule("""
__global__ void brighten(char *image, int pitch, unsigned amount)
{
    unsigned *row = (unsigned *)(image + (size_t)blockIdx.y * pitch);
    row[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}
""").get_function("brighten")
brighten.prepare("PiI")
frame = numpy.arange(WIDTH * HEIGHT, dtype=numpy.uint32).reshape(HEIGHT, WIDTH)


def check(status):
    if status:
        raise RuntimeError(f"CUDA error {status}")


def copy_rows(copy, source_pitch, target_pitch):
    copy.src_pitch, copy.dst_pitch = source_pitch, target_pitch
    copy.width_in_bytes, copy.height = ROW_BYTES, HEIGHT
    copy(aligned=True)


def step(number):
    frame[0, 0] = 3 * number
    address = ctypes.c_void_p(frame.ctypes.data)
    check(libcuda.cuMemHostRegister_v2(address, ctypes.c_size_t(frame.nbytes), 0))
    image, pitch = driver.mem_alloc_pitch(ROW_BYTES, HEIGHT, 4)
    output = driver.pagelocked_empty_like(frame)

    upload = driver.Memcpy2D()
    upload.set_src_host(frame)
    upload.set_dst_device(image)
    copy_rows(upload, ROW_BYTES, pitch)
    brighten.prepared_call((WIDTH // 128, HEIGHT), (128, 1, 1), image, pitch, number)
    download = driver.Memcpy2D()
    download.set_src_device(image)
    download.set_dst_host(output)
    copy_rows(download, pitch, ROW_BYTES)

    check(libcuda.cuMemHostUnregister(address))
    return int(output[::97, ::89].sum())


steps.run(step, sys.argv[1:])
