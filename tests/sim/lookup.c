/* The table of exported functions, and cuGetProcAddress over it. */
#include "tests/sim/call.h"

#include <string.h>

struct function functions[] = {
#define FUNCTION(symbol, version)                                                                  \
    {.name = #symbol, .address = (void (*)(void))(symbol), .since = (version)},
#include "tests/sim/functions.def"
#undef FUNCTION
};
const size_t function_count = sizeof functions / sizeof *functions;

struct function *function_named(const char *name)
{
    for (size_t i = 0; i < function_count; i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    die("no such function", name);
}

static bool is_variant_of(const struct function *function, const char *base)
{
    size_t length = strcspn(function->name, "_");
    return strncmp(function->name, base, length) == 0 && !base[length];
}

static bool is_per_thread(const struct function *function)
{
    return strstr(function->name, "_pt") != NULL;
}

static CUresult resolve(const char *base, void **address, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *status)
{
    if (!base || !address || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    *address = NULL;
    *status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    if (version > settings.version)
        return CUDA_ERROR_INVALID_VALUE;

    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct function *best = NULL;
    for (const struct function *f = functions; f < functions + function_count; f++) {
        if (!is_variant_of(f, base) || f->since > settings.version ||
            (is_per_thread(f) && !per_thread))
            continue;
        *status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (f->since > version)
            continue;
        if (!best || f->since > best->since || (f->since == best->since && is_per_thread(f)))
            best = f;
    }
    if (best) {
        *address = (void *)best->address;
        *status = CU_GET_PROC_ADDRESS_SUCCESS;
    }
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *base, void **address, int version, cuuint64_t flags)
{
    ENTER(NEEDS_NOTHING);
    CUdriverProcAddressQueryResult status;
    TRY(resolve(base, address, version, flags, &status));
    return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress_v2(const char *base, void **address, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    ENTER(NEEDS_NOTHING);
    CUdriverProcAddressQueryResult unwanted;
    return resolve(base, address, version, flags, status ? status : &unwanted);
}
