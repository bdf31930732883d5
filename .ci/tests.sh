#!/bin/bash
# The whole suite with warnings as errors, the slow tests and other Pythons included; then the demo.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/common.sh"

# One for each encoding of line tables and each big change to the interpreter's frames.
PYTHON_VERSIONS=(3.9 3.10 3.12 3.13 3.14 3.15)

other_pythons() {
    local version prefix
    command -v micromamba >/dev/null ||
        fail "put micromamba on PATH, or list interpreters in TEST_PYTHONS, separated by colons"
    for version in "${PYTHON_VERSIONS[@]}"; do
        prefix=$PWD/.deps/python$version
        [[ -x $prefix/bin/python ]] || quietly micromamba create --yes --prefix "$prefix" \
            --override-channels --channel conda-forge "python=$version"
        printf '%s\n' "$prefix/bin/python"
    done
}

demo_names_its_leak() {
    local line output
    line=$(grep -n 'cuMemAlloc(&frame' tools/demo/thumbnails.c | cut -d: -f1)
    output=$(tools/demo.sh 2>&1) || line=none
    printf '%s\n' "$output"
    [[ $output == *"thumbnails.c:$line"* ]]
}

# The demo builds only part of the tree, and the README says that an install works after it.
installs_after_the_demo() {
    rm -rf "$BUILD/share/man/man1/cupool.1" "$BUILD/installed"
    quietly tools/demo.sh
    cmake --install "$BUILD" --prefix "$BUILD/installed"
}

need_test_tools
need_apt chromium=chromium go=golang-go clang++=clang libjemalloc2
TEST_PYTHONS=${TEST_PYTHONS:-$(other_pythons | paste -sd:)}
[[ -d .deps/newest ]] || quietly "$VENV/bin/python" -m pip install --no-deps --target .deps/newest \
    libucx-cu13==1.22.0 'nvidia-cuda-runtime==13.5.*'
export TEST_PYTHONS TEST_UCX=$PWD/.deps/newest/libucx/lib

configure "$BUILD" -DCUPOOL_WERROR=ON
check tests tools/test.sh --all
TEST_RELEASE=1 check release run_tests "$BUILD" tests/e2e tests/stress -m "not slow"
TEST_CUDA_HEADER=$PWD/.deps/newest/nvidia/cu13/include check header \
    env TEST_BUILD="$BUILD" "$VENV/bin/python" -m pytest -q tests/e2e/test_newer_cuda.py -k header
check demo demo_names_its_leak
check install installs_after_the_demo
finish
