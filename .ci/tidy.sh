#!/bin/bash
# clang-tidy, with clang's own warnings, on every file that the build compiles. Arguments are
# regular expressions that choose among them.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/common.sh"

need_test_tools
need_apt clang-tidy-14=clang-tidy-14
configure "$BUILD"
build "$BUILD" # some sources are generated

run-clang-tidy-14 -quiet -p "$BUILD" -j "$(nproc)" -extra-arg=-Wno-unknown-warning-option \
    -extra-arg=-Wno-ignored-optimization-argument \
    "${@:-^$PWD/(shim|tests|tools|tracker)/.*\.c(pp)?$}" 2>&1 |
    sed -E '/^clang-tidy-14 |warnings? generated/d'
