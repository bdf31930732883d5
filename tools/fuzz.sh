#!/bin/bash
# Builds the fuzzers of cupool's parsers with clang's libFuzzer, and runs each for a while.
#
#     tools/fuzz.sh [SECONDS [NAME...]]      by default 60 s each, and all of tests/fuzz/fuzz_NAME.c
#
# Each goes on from the corpus that it left in the build folder, where a failing input is kept too.
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

FOLDER=$BUILD-fuzz
seconds=${1-60}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "expected a number of seconds, not '$seconds'"
names=("${@:2}")
if ((${#names[@]} == 0)); then
    for source in tests/fuzz/fuzz_*.c; do
        names+=("$(basename "${source#*/fuzz_}" .c)")
    done
fi
for name in "${names[@]}"; do
    [[ -f tests/fuzz/fuzz_$name.c ]] || fail "no such fuzzer: $name"
done

# seed NAME FILE: writes a valid input, since mutation alone would seldom get past a header.
seed() {
    case $1 in
    capture) cat tests/report/recorded/format1.json ;;
    options) printf '%s\0' '1.5 GiB' CUPOOL_{DECAY=20ms,LIMIT=50%,'LOG=%e.%q{A}',SIGNAL=USR2} ;;
    suppressions) printf '%s\n' '# comment' 'leak:^lib*.so$' ;;
    trace) gzip -dc tests/command/traces/thrust.csv.gz | sed -n 1,20p ;;
    esac >"$2"
}

need_build_tools
need_apt clang=clang
[[ -n $(find "$(clang -print-resource-dir)" -name 'libclang_rt.fuzzer*' -print -quit) ]] ||
    need_apt "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
quietly cmake -S tests/fuzz -B "$FOLDER" -DCMAKE_C_COMPILER=clang
build "$FOLDER"

# Older sanitizer runtimes cannot start under the address randomisation of newer kernels.
launcher=()
if setarch -R true 2>/dev/null; then
    launcher=(setarch -R)
fi

failed=()
for name in "${names[@]}"; do
    corpus=$FOLDER/corpus/$name
    log=$FOLDER/$name.log
    mkdir -p "$corpus"
    seed "$name" "$corpus/seed"
    say "Fuzzing $name for $seconds s"
    if "${launcher[@]}" "$FOLDER/bin/fuzz_$name" -max_total_time="$seconds" -timeout=10 \
        -artifact_prefix="$FOLDER/$name-" "$corpus" &>"$log"; then
        tail -n 1 "$log"
    else
        tail -n 60 "$log"
        failed+=("$name")
    fi
done
((${#failed[@]} == 0)) || fail "failed: ${failed[*]}; the inputs and logs are in $FOLDER"
