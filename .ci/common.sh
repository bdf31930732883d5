#!/bin/bash
# What the steps of CI share.
# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/setup.sh"

export PIP_CONSTRAINT=file://${PWD// /%20}/.ci/constraints.txt # pip splits a path at spaces
failed_checks=()

# own_files PATTERN...: the project's files, committed or not, less what it keeps from others.
own_files() {
    git ls-files -z --cached --others --exclude-standard -- "$@" ':!*/third_party/*'
}

# check NAME COMMAND...: a failure is remembered for `finish`, so that one run shows them all.
check() {
    say "$1"
    "${@:2}" || failed_checks+=("$1")
}

finish() {
    ((${#failed_checks[@]} == 0)) || fail "failed: ${failed_checks[*]}"
}
