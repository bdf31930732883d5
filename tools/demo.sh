#!/bin/bash
# Installs what is missing, builds cupool, and runs a leaky program under it.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

(($# == 0)) || fail "it takes no arguments"

need_build_tools
configure "$BUILD"
build "$BUILD" --target thumbnails cupool cupool_command

program=$BUILD/demo/thumbnails
capture=$BUILD/demo/capture.json
if "$program" &>/dev/null; then
    say "Running tools/demo/thumbnails.c on the GPU"
else
    say "No usable GPU: running tools/demo/thumbnails.c on the simulated driver."
    say "The leak and the counts are real; timings there mean nothing."
    export LD_LIBRARY_PATH=$BUILD/sim
fi
"$BUILD/bin/cupool" run --output "$capture" "$program"
say "For more: $BUILD/bin/cupool report --format html $capture > report.html"
