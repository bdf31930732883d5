// Forty rounds of cuBLAS work that never destroy a handle: one made "once", or one "each" round.
#include "tests/gpu/programs/check.hpp"

#include <cublas_v2.h>

#include <string>

int main(int argc, char **argv)
{
    const bool each_round = argc == 2 && std::string(argv[1]) == "each";
    const int count = 1 << 16;
    float *data;
    check(cudaMalloc(&data, count * sizeof *data));
    check(cudaMemset(data, 0x3c, count * sizeof *data));

    cublasHandle_t handle = nullptr;
    for (int round = 0; round < 40; round++) {
        if (each_round || !handle)
            check(cublasCreate(&handle)); // the handle
        float sum;
        check(cublasSasum(handle, count, data, 1, &sum));
        std::printf("%g\n", sum);
    }
    check(cudaFree(data));
}
