#!/bin/bash
# Installs what building cupool needs on Debian or Ubuntu, and only what is missing: system
# packages with apt, and Python packages into .deps/venv. The other scripts source it for its
# functions, and it leaves them in the repository's root.
set -euo pipefail

# shellcheck disable=SC2034 # for the scripts that source this one
BUILD=$(realpath -m "${TEST_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../build}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
VENV=$PWD/.deps/venv

say() {
    printf '==> %s\n' "$*" >&2
}

fail() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 2
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        fail "this failed: $*"
    }
}

# need_apt [COMMAND=]PACKAGE...: a command on PATH will do, wherever it came from.
need_apt() {
    local item missing=() sudo=()
    for item; do
        if [[ $item == *=* ]]; then
            command -v "${item%=*}" >/dev/null || missing+=("${item#*=}")
        elif [[ $(dpkg-query -W -f '${db:Status-Status}' "$item" 2>/dev/null) != installed* ]]; then
            missing+=("$item")
        fi
    done
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null ||
        fail "this needs apt; elsewhere, install your system's ${missing[*]} and use CMake directly"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "there is no sudo; as root: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "Installing with apt: ${missing[*]}"
    # One unreachable repository is no reason to give up on the others.
    "${sudo[@]}" apt-get update -qq || true
    quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

need_venv() {
    [[ -x $VENV/bin/pip ]] && return
    python3 -c 'import ensurepip' 2>/dev/null || need_apt python3-venv
    quietly python3 -m venv --clear "$VENV"
}

need_pip() {
    need_venv
    "$VENV/bin/python" -m pip install --no-index "$@" &>/dev/null && return
    say "Installing with pip, into .deps/venv: $*"
    quietly "$VENV/bin/python" -m pip install "$@"
}

need_build_tools() {
    need_apt cc=gcc make=make cmake=cmake libc6-dev uthash-dev libdw-dev libelf-dev libiberty-dev \
        libjansson-dev zlib1g-dev
    cmake -P tools/cmake/CudaHeader.cmake &>/dev/null || need_pip 'nvidia-cuda-runtime==13.0.*'
}

need_test_tools() {
    need_apt c++=g++ objcopy=binutils libcmocka-dev
    need_build_tools
    need_pip pytest pytest-xdist cuda-bindings prometheus-client
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
    quietly cmake -S . -B "$@"
}

# build FOLDER [--target TARGET...]
build() {
    say "Building in $1"
    quietly cmake --build "$@" --parallel "$(nproc)"
}

# run_tests FOLDER [PYTEST_OPTION...]: both suites run, even if the first fails.
run_tests() {
    local status=0
    (cd "$1" && ctest --output-on-failure --no-tests=error --parallel "$(nproc)") || status=1
    TEST_BUILD=$1 "$VENV/bin/python" -m pytest -q -rfEs -n auto --maxprocesses 8 "${@:2}" || status=1
    return $status
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    need_build_tools
    say "Ready: cmake -S . -B build && cmake --build build"
fi
