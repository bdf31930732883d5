#!/bin/bash
# Installs what is missing, builds cupool and runs its tests. Those that need a GPU show as
# skipped where there is none.
#
#     tools/test.sh [--all] [PYTEST_OPTION...]      --all adds the slow tests
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

selection=(-m "not slow")
if [[ ${1-} == --all ]]; then
    selection=()
    shift
fi

need_test_tools
configure "$BUILD"
build "$BUILD"
run_tests "$BUILD" "${selection[@]}" "$@"
