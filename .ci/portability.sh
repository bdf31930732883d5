#!/bin/bash
# The library must compile for aarch64, and against the oldest cuda.h of CUDA 12.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/common.sh"

# build_library NAME CMAKE_OPTION...
build_library() (
    configure "$BUILD-$1" -DCUPOOL_TESTS=OFF -DCUPOOL_WERROR=ON "${@:2}"
    build "$BUILD-$1" --target cupool
)

need_build_tools
need_apt gcc-aarch64-linux-gnu libc6-dev-arm64-cross
need_venv
[[ -d .deps/cuda12 ]] ||
    quietly "$VENV/bin/python" -m pip install --target .deps/cuda12 nvidia-cuda-runtime-cu12==12.0.107

# The command is configured but not built, so this machine's copies of its libraries will do.
check aarch64 build_library aarch64 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_LIBRARY_PATH="/usr/lib/$(cc -print-multiarch)"
check cuda-12.0 build_library cuda12 -DCUDA_INCLUDE_DIR="$PWD/.deps/cuda12/nvidia/cuda_runtime/include"
finish
