/* libFuzzer target: any bytes as a trace, replayed twice on a small device. Links cupool_replay. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/replay/replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("trace", MFD_CLOEXEC);
    if (descriptor < 0 || pwrite(descriptor, data, size, 0) != (ssize_t)size)
        abort();
    struct options options;
    options_set_defaults(&options);
    struct replay_settings settings = {
        .options = &options, .device_bytes = 1 << 30, .host_bytes = 1 << 30, .passes = 2};

    struct trace *trace = trace_open(descriptor);
    struct replay_result result;
    if (replay_trace(trace, &settings, &result)) {
        const struct replay_pass *pass = &result.passes[1];
        if (pass->hits + pass->driver_allocs != pass->allocs ||
            result.peak_live_bytes > result.peak_uncached_bytes ||
            result.peak_uncached_bytes > result.peak_reserved_bytes)
            abort();
    }
    trace_close(trace);
    return 0;
}
