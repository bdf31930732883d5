#!/bin/bash
# The unit tests and the stress tests under sanitizers: "address" (with undefined behaviour),
# "thread", or by default both.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/common.sh"

# sanitize NAME SANITIZERS RUNTIME
sanitize() (
    configure "$BUILD-$1" -DCUPOOL_SANITIZE="$2"
    build "$BUILD-$1"
    TEST_RUNTIME=$(realpath "$(cc -print-file-name="$3")") run_tests "$BUILD-$1" \
        tests/e2e tests/stress -m sanitize
)

# Older sanitizer runtimes cannot start under the address randomisation of newer kernels.
if (((0x$(</proc/self/personality) & 0x40000) == 0)) && setarch -R true 2>/dev/null; then
    TEST_BUILD=$BUILD exec setarch -R .ci/sanitizers.sh "$@"
fi

# ThreadSanitizer lets other threads run on at each exit. Its default, a second, adds minutes.
export TSAN_OPTIONS=atexit_sleep_ms=100${TSAN_OPTIONS:+:$TSAN_OPTIONS}

(($#)) || set -- address thread
need_test_tools
for name; do
    case $name in
    address) check address sanitize address address,undefined libasan.so ;;
    thread) check thread sanitize thread thread libtsan.so ;;
    *) fail "unknown sanitizer: $name" ;;
    esac
done
finish
