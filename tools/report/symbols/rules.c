/* In each table the first row that matches wins. Patterns are those of suppressions:
 * a substring, with * for anything and ^ and $ for the ends. */
#include "tools/report/symbols/rules.h"

#include "tools/report/read/suppressions.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct rule {
    const char *patterns; /* separated by spaces */
    enum code_owner owner;
    const char *holder; /* NULL for code that only passes the user's calls on */
};

/* By a binary's file name. */
static const struct rule library_rules[] = {
    {"^libcuda.so ^libcudart ^libnvidia- ^libcupool ^libucm. ^libucm_", CODE_SYSTEM, NULL},
    {"^libc.so ^libc-2. ^ld-linux ^ld-2. ^libpthread ^libdl. ^libdl-", CODE_SYSTEM, NULL},
    {"^libstdc++ ^libc++ ^libgcc_s ^libgomp ^libomp. ^libgfortran", CODE_SYSTEM, NULL},
    {"^libasan. ^libtsan. ^libclang_rt.", CODE_SYSTEM, NULL},
    {"^python$ ^python3 ^libpython3 ^platform-python", CODE_INTERPRETER, NULL},
    {"^libboost_python ^_ctypes. ^libffi. ^libffi- ^_cffi_backend.", CODE_INTERPRETER, NULL},
    {"^libcublas", CODE_PACKAGE, "cuBLAS"},
    {"^libcudnn", CODE_PACKAGE, "cuDNN"},
    {"^libcufft", CODE_PACKAGE, "cuFFT"},
    {"^libcusolver", CODE_PACKAGE, "cuSOLVER"},
    {"^libcusparse", CODE_PACKAGE, "cuSPARSE"},
    {"^libcurand", CODE_PACKAGE, "cuRAND"},
    {"^libcutensor", CODE_PACKAGE, "cuTENSOR"},
    {"^libcufile", CODE_PACKAGE, "cuFile"},
    {"^libcupti", CODE_PACKAGE, "CUPTI"},
    {"^libnccl", CODE_PACKAGE, "NCCL"},
    {"^libnvshmem", CODE_PACKAGE, "NVSHMEM"},
    {"^libnpp", CODE_PACKAGE, "NPP"},
    {"^libnvjpeg", CODE_PACKAGE, "nvJPEG"},
    {"^libnvcuvid", CODE_PACKAGE, "NVDEC"},
    {"^libnvinfer", CODE_PACKAGE, "TensorRT"},
    {"^libc10 ^libtorch.so ^libtorch_", CODE_PACKAGE, "PyTorch"},
    {"^xla_cuda_plugin", CODE_PACKAGE, "JAX"},
    {"^libtensorflow", CODE_PACKAGE, "TensorFlow"},
    {"^libonnxruntime", CODE_PACKAGE, "ONNX Runtime"},
    {"^librmm.", CODE_PACKAGE, "RMM"},
    {"^libmpi. ^libmpich ^libopen-pal", CODE_PACKAGE, "MPI"},
    {"^libucp. ^libuct. ^libuct_", CODE_PACKAGE, "UCX"},
};

/* By what follows site-packages/. Any other package is a holder under its own name. */
static const struct rule package_rules[] = {
    {"^pycuda/ ^cuda/ ^cffi/ ^cupy_backends/ ^cupool/", CODE_PACKAGE, NULL},
    {"^torch/", CODE_PACKAGE, "PyTorch"},
    {"^cupy/ ^cupyx/", CODE_PACKAGE, "CuPy"},
    {"^numba/ ^numba_cuda/", CODE_PACKAGE, "Numba"},
    {"^jax/ ^jaxlib/ ^jax_", CODE_PACKAGE, "JAX"},
    {"^tensorflow/", CODE_PACKAGE, "TensorFlow"},
    {"^rmm/ ^librmm/", CODE_PACKAGE, "RMM"},
};

/* By function, for what is compiled or linked into other binaries. */
static const struct rule function_rules[] = {
    {"^libcudart_static_ ^__cudart ^cudart::", CODE_SYSTEM, NULL},
    {"^cudaMalloc$ ^cudaMallocHost$ ^cudaMallocPitch$ ^cudaMallocManaged$ ^cudaMalloc3D$ "
     "^cudaMalloc*Array$ ^cudaMalloc*Async$ ^cudaMalloc*Async_ptsz$ ^cudaHostAlloc$ "
     "^cudaHostRegister$ ^cudaHostUnregister$ ^cudaFree$ ^cudaFreeHost$ ^cudaFree*Array$ "
     "^cudaFreeAsync$ ^cudaFreeAsync_ptsz$",
     CODE_SYSTEM, NULL},
    {"^thrust:: ^cub:: ^cuda::std:: ^cuda::mr:: ^cuda::__", CODE_SYSTEM, NULL},
    {"^std:: ^__gnu_cxx:: ^_start$ ^__libc_", CODE_SYSTEM, NULL},
    {"^core::ops:: ^core::iter:: ^core::ptr:: ^alloc::vec:: ^alloc::boxed:: ^<core:: ^<alloc:: "
     "^<std::",
     CODE_SYSTEM, NULL},
    {"^cudarc:: ^<cudarc:: ^cust:: ^<cust::", CODE_PACKAGE, NULL},
    {"^pybind11:: ^nanobind:: ^__Pyx_", CODE_INTERPRETER, NULL},
    {"^_PyEval_ ^PyEval_ ^_PyObject_ ^PyObject_ ^_PyFunction_ ^PyRun_ ^_PyRun_ ^cfunction_call$ "
     "^cfunction_vectorcall ^method_vectorcall",
     CODE_INTERPRETER, NULL},
    {"^pycuda::memory_pool ^device_pool_allocate$ ^host_pool_allocate$", CODE_PACKAGE, "PyCUDA"},
    {"^c10:: ^at::", CODE_PACKAGE, "PyTorch"},
    {"^rmm::", CODE_PACKAGE, "RMM"},
};

/* By function, for NVIDIA's static libraries. They come without source lines, which tells them
 * from a user's function of a like name. */
static const struct rule static_library_rules[] = {
    {"^cublasCreate_v2$ ^cublasLt ^cublas*_v2$ ^libcublas", CODE_PACKAGE, "cuBLAS"},
    {"^cudnnCreate ^cudnn::", CODE_PACKAGE, "cuDNN"},
    {"^cufftPlan ^cufftMakePlan ^cufftXt ^libcufft", CODE_PACKAGE, "cuFFT"},
    {"^cusolverDn ^cusolverSp", CODE_PACKAGE, "cuSOLVER"},
    {"^cusparseCreate", CODE_PACKAGE, "cuSPARSE"},
    {"^curandCreate ^curandGenerate", CODE_PACKAGE, "cuRAND"},
    {"^ncclCommInit ^ncclGroupEnd ^ncclAsyncJob ^ncclProxy", CODE_PACKAGE, "NCCL"},
};

/* Pools, by the library that allocates, or by function where the library also allocates without. */
static const struct rule pool_library_rules[] = {
    {"^libc10_cuda", CODE_PACKAGE, "PyTorch"},
    {"^xla_cuda_plugin", CODE_PACKAGE, "JAX"},
    {"^libtensorflow", CODE_PACKAGE, "TensorFlow"},
    {"^libonnxruntime", CODE_PACKAGE, "ONNX Runtime"},
};

static const struct rule pool_function_rules[] = {
    {"cupy_*SingleDeviceMemoryPool", CODE_PACKAGE, "CuPy"},
    {"^rmm::*pool_memory_resource ^rmm::*arena", CODE_PACKAGE, "RMM"},
};

/* By source file. */
static const struct rule header_rules[] = {
    {"/include/thrust/ /include/cub/ /include/cccl/ /include/cuda/std/ /include/cuda/__ "
     "/thrust/detail/ /thrust/system/ /cuda_runtime.h$ /include/crt/ .cudafe1.stub.c$ "
     "/include/c++/ ^/usr/include/",
     CODE_SYSTEM, NULL},
    {"/include/pybind11/", CODE_INTERPRETER, NULL},
    {"^/rustc/ /rustlib/src/", CODE_SYSTEM, NULL},
    {"/registry/src/*.rs$ /git/checkouts/*.rs$", CODE_PACKAGE, NULL},
    {"/include/rmm/", CODE_PACKAGE, "RMM"},
};

/* By a Python frame's file, or the path of an extension, outside site-packages. */
static const struct rule python_rules[] = {
    {"/lib-dynload/", CODE_INTERPRETER, NULL},
    {"/lib/python3. /lib64/python3. /lib/python3*.zip/ ^<frozen ^<eval_with_key> "
     "^<__array_function__ ^<decorator-gen /torchinductor_ /.triton/ /__autograph_generated_ "
     "/share/cupool/",
     CODE_SYSTEM, NULL},
};

/* PyTorch's backward pass runs on threads with no frame of the user's. These say which step it was
 * in, or at least that it was the backward pass, where the inner frames only name the allocator. */
static const char backward_steps[] = "^torch::autograd::*Backward*::apply$ "
                                     "^torch::autograd::AccumulateGrad::apply$ "
                                     "^torch::autograd::Engine::evaluate_function$";

static const char unmistakable_packages[] = "^pycuda/ ^cupy_backends/ ^numba_cuda/ ^jaxlib/";
static const char system_folders[] = "^/usr/lib/ ^/usr/lib64/ ^/lib/ ^/lib64/";

static bool matches_any(const char *patterns, const char *text)
{
    while (*patterns) {
        size_t length = strcspn(patterns, " ");
        if (pattern_matches(patterns, length, text))
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

static bool apply(const struct rule *rules, size_t count, const char *text, struct frame *frame)
{
    for (size_t i = 0; i < count && *text; i++) {
        if (matches_any(rules[i].patterns, text)) {
            frame->owner = rules[i].owner;
            frame->holder = rules[i].holder;
            return true;
        }
    }
    return false;
}

#define APPLY(rules, text, frame) apply(rules, COUNT_OF(rules), text, frame)

static bool hold_under_own_name(struct frame *frame, const char *name, struct arena *arena)
{
    frame->owner = CODE_PACKAGE;
    frame->holder = arena_printf(arena, "%.*s", (int)strcspn(name, "/.-"), name);
    return true;
}

static bool exists(const char *path, int length, const char *suffix)
{
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%.*s%s", length, path, suffix);
    bool any = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* Whether the folder `name`, within `path`, is a package that was installed elsewhere than in
 * site-packages. A user's own folder may be called torch, so the disk is asked. */
static bool is_installed(const char *path, const char *name)
{
    struct frame unused;
    int length = (int)(strchr(name, '/') - path);
    return matches_any(unmistakable_packages, name) ||
           (APPLY(package_rules, name, &unused) && exists(path, length, "/__init__.py")) ||
           (exists(path, length, "/__init__.py") && exists(path, length, "-*.dist-info"));
}

/* The part of a path from its package's name on; NULL if it is in none. */
static const char *package_path(const char *path, bool of_python)
{
    const char *folder = strstr(path, "/site-packages/");
    folder = folder ? folder : strstr(path, "/dist-packages/");
    if (folder)
        return folder + strlen("/site-packages/");
    for (folder = of_python ? strchr(path, '/') : NULL; folder && strchr(folder + 1, '/');
         folder = strchr(folder + 1, '/'))
        if (is_installed(path, folder + 1))
            return folder + 1;
    return NULL;
}

static bool apply_package(const char *path, struct frame *frame, struct arena *arena)
{
    const char *inside =
        package_path(path, frame->python || matches_any("/*.cpython-*.so$ .abi3.so$", path));
    return inside &&
           (APPLY(package_rules, inside, frame) || hold_under_own_name(frame, inside, arena));
}

/* TorchInductor names its files by a hash, in whichever folder it is given. */
static bool is_named_by_hash(const char *path)
{
    enum { HASH_LENGTH = 52 };
    const char *name = base_name(path);
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LENGTH;
}

static bool classify_native(struct frame *frame, struct arena *arena)
{
    const char *name = base_name(frame->module);
    if (!*frame->module) { /* generated at run time */
        frame->owner = CODE_SYSTEM;
        return true;
    }
    return APPLY(library_rules, name, frame) || APPLY(function_rules, frame->function, frame) ||
           (!*frame->file && APPLY(static_library_rules, frame->function, frame)) ||
           apply_package(frame->module, frame, arena) ||
           APPLY(python_rules, frame->module, frame) || APPLY(header_rules, frame->file, frame) ||
           apply_package(frame->file, frame, arena) ||
           (matches_any(system_folders, frame->module) && strstr(name, ".so") &&
            hold_under_own_name(frame, name, arena));
}

void classify_frame(struct frame *frame, struct arena *arena)
{
    bool known = frame->python ? apply_package(frame->file, frame, arena) ||
                                     APPLY(python_rules, frame->file, frame)
                               : classify_native(frame, arena);
    if (!known)
        frame->owner = frame->python && is_named_by_hash(frame->file) ? CODE_SYSTEM : CODE_USER;
    if (frame->holder)
        frame->holder = arena_intern(arena, frame->holder);
}

bool module_needs_lines(const char *path)
{
    struct frame unused;
    return !APPLY(library_rules, base_name(path), &unused) && !strstr(path, "/lib-dynload/");
}

bool is_interpreter_loop(const struct frame *frame)
{
    return strcmp(frame->function, "_PyEval_EvalFrameDefault") == 0;
}

/* The pool's own code is the first that is not the runtime's, but for CuPy's, which has a binding
 * under it. cuBLAS's allocations under a framework have cuBLAS there. */
const char *pool_behind(const struct call_stack *stack)
{
    struct frame found = {0};
    bool first = true;
    for (size_t i = 0; i < stack->count && !stack->frames[i]->python; i++) {
        const struct frame *frame = stack->frames[i];
        if (!frame->named && strstr(frame->module, "/cupy/cuda/memory."))
            return "CuPy"; /* a stripped build cannot show that the pool is off */
        if (APPLY(pool_function_rules, frame->function, &found) ||
            (first && APPLY(pool_library_rules, base_name(frame->module), &found)))
            break;
        first = first && frame->owner == CODE_SYSTEM;
    }
    return found.holder;
}

/* "<string>" is the user's under `python -c`, but not where a package built a function with exec.
 */
static bool is_generated_python(const struct call_stack *stack, size_t index)
{
    const char *file = stack->frames[index]->file;
    if (strcmp(file, "<string>") != 0)
        return false;
    while (index < stack->count && stack->frames[index]->file == file)
        index++;
    return index < stack->count && stack->frames[index]->python &&
           stack->frames[index]->owner != CODE_SYSTEM;
}

/* Whether `frame`, which called `inner`, is where a statically linked library was entered. */
static bool is_entry_point(const struct frame *frame, const struct frame *inner)
{
    struct frame unused;
    if (frame->module != inner->module)
        return false;
    if (frame->holder)
        return APPLY(static_library_rules, frame->function, &unused);
    return starts_with(frame->function, "cuda") && !starts_with(frame->function, "cuda::") &&
           (frame->owner == CODE_SYSTEM || starts_with(inner->function, "libcudart_static_"));
}

/* A static library's inner frames may have no names, or names that no table knows. They are those
 * without a source line that run up to one of its entry points. */
static size_t past_static_libraries(const struct call_stack *stack)
{
    size_t past = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->python || (frame->owner == CODE_USER && *frame->file))
            break;
        if (i && is_entry_point(frame, stack->frames[i - 1]))
            past = i + 1;
    }
    return past;
}

/* How well a frame that is not the user's tells a reader where an allocation came from. */
static int interest(const struct frame *frame, const char *holder)
{
    if (frame->owner != CODE_PACKAGE)
        return 0;
    bool client = frame->holder && frame->holder != holder;
    bool step = matches_any(backward_steps, frame->function);
    return 1 + frame->named + 2 * client + 4 * step + 8 * frame->python;
}

static const char *first_holder(const struct call_stack *stack, size_t end)
{
    for (size_t i = 0; i < end; i++)
        if (stack->frames[i]->holder)
            return stack->frames[i]->holder;
    return NULL;
}

/* The innermost frame of a package other than the one that allocates, such as a trainer's. */
static const struct frame *library_frame(const struct call_stack *stack)
{
    static const char frameworks[] = "^PyTorch$ ^CuPy$ ^Numba$ ^JAX$";
    for (size_t i = 0; i < stack->where_index; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->python && frame->holder && !matches_any(frameworks, frame->holder))
            return frame;
    }
    return NULL;
}

/* A pool that is a library of its own is no more the caller's code than cudart is. */
void locate_pools_caller(struct call_stack *stack)
{
    size_t index = 0;
    if (!stack->count || !strstr(stack->frames[0]->module, ".so"))
        return;
    while (index < stack->count && (stack->frames[index]->module == stack->frames[0]->module ||
                                    stack->frames[index]->owner != CODE_USER))
        index++;
    if (index < stack->count && index > stack->where_index)
        stack->where = stack->frames[stack->where_index = index];
}

void locate_user(struct call_stack *stack)
{
    size_t index = past_static_libraries(stack);
    while (index < stack->count &&
           (stack->frames[index]->owner != CODE_USER || is_generated_python(stack, index)))
        index++;
    stack->holder = first_holder(stack, index);
    if (index == stack->count) {
        index = 0;
        int highest = 0;
        for (size_t i = 0; i < stack->count; i++) {
            int value = interest(stack->frames[i], stack->holder);
            if (value > highest) {
                highest = value;
                index = i;
            }
        }
    }
    stack->where_index = index;
    stack->where = stack->frames[index];
    stack->library_frame = library_frame(stack);
}
