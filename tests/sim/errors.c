/* Names and descriptions of the errors that the simulator gives, or a test is likely to inject. */
#include "tests/sim/call.h"

#define NAMED(code) code, #code

static const struct error {
    CUresult code;
    const char *name, *description;
} ERRORS[] = {
    {NAMED(CUDA_SUCCESS), "no error"},
    {NAMED(CUDA_ERROR_INVALID_VALUE), "invalid argument"},
    {NAMED(CUDA_ERROR_OUT_OF_MEMORY), "out of memory"},
    {NAMED(CUDA_ERROR_NOT_INITIALIZED), "initialization error"},
    {NAMED(CUDA_ERROR_DEINITIALIZED), "driver shutting down"},
    {NAMED(CUDA_ERROR_NO_DEVICE), "no device"},
    {NAMED(CUDA_ERROR_INVALID_DEVICE), "invalid device ordinal"},
    {NAMED(CUDA_ERROR_INVALID_IMAGE), "invalid kernel image"},
    {NAMED(CUDA_ERROR_INVALID_CONTEXT), "invalid device context"},
    {NAMED(CUDA_ERROR_MAP_FAILED), "mapping failed"},
    {NAMED(CUDA_ERROR_ALREADY_MAPPED), "already mapped"},
    {NAMED(CUDA_ERROR_ECC_UNCORRECTABLE), "uncorrectable ECC error"},
    {NAMED(CUDA_ERROR_UNSUPPORTED_LIMIT), "unsupported limit"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED), "peer access is not supported"},
    {NAMED(CUDA_ERROR_FILE_NOT_FOUND), "file not found"},
    {NAMED(CUDA_ERROR_OPERATING_SYSTEM), "a system call failed"},
    {NAMED(CUDA_ERROR_INVALID_HANDLE), "invalid resource handle"},
    {NAMED(CUDA_ERROR_ILLEGAL_STATE), "not possible in the present state"},
    {NAMED(CUDA_ERROR_NOT_FOUND), "not found"},
    {NAMED(CUDA_ERROR_NOT_READY), "device not ready"},
    {NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), "illegal memory access"},
    {NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES), "too many resources for a launch"},
    {NAMED(CUDA_ERROR_LAUNCH_TIMEOUT), "the launch timed out"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED), "peer access is already enabled"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED), "peer access is not enabled"},
    {NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED), "context is destroyed"},
    {NAMED(CUDA_ERROR_ASSERT), "device-side assert"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED), "memory is already registered"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED), "memory is not registered"},
    {NAMED(CUDA_ERROR_LAUNCH_FAILED), "launch failure"},
    {NAMED(CUDA_ERROR_NOT_PERMITTED), "operation not permitted"},
    {NAMED(CUDA_ERROR_NOT_SUPPORTED), "operation not supported"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED), "not permitted during a capture"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED), "an earlier error spoilt the capture"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_MERGE), "would merge two captures"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED), "the capture began in another stream"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT), "the legacy stream would depend on a capture"},
    {NAMED(CUDA_ERROR_CAPTURED_EVENT), "the event was recorded in a capture"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD), "the capture began in another thread"},
    {NAMED(CUDA_ERROR_UNKNOWN), "unknown error"},
};

static CUresult describe(CUresult code, const char **text, bool by_name)
{
    if (!text)
        return CUDA_ERROR_INVALID_VALUE;
    *text = NULL;
    if (driver_has_shut_down())
        return CUDA_ERROR_DEINITIALIZED;
    for (size_t i = 0; i < sizeof ERRORS / sizeof *ERRORS; i++)
        if (ERRORS[i].code == code)
            *text = by_name ? ERRORS[i].name : ERRORS[i].description;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult code, const char **name)
{
    ENTER(NEEDS_NOTHING);
    return describe(code, name, true);
}

CUresult cuGetErrorString(CUresult code, const char **description)
{
    ENTER(NEEDS_NOTHING);
    return describe(code, description, false);
}
