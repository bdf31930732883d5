// A C++ extension whose blocks are freed by destructors while the stack unwinds.
#include <pthread.h>
#include <stdexcept>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(unsigned long long *address, size_t bytes);
int cuMemFree_v2(unsigned long long address);
}

namespace
{

struct Buffer {
    unsigned long long address = 0;

    Buffer()
    {
        void *context = nullptr;
        if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
            cuMemAlloc_v2(&address, 1000))
            throw std::logic_error("the driver refused");
    }
    Buffer(const Buffer &) = delete;
    ~Buffer()
    {
        cuMemFree_v2(address);
    }
};

template <typename Ending> void descend(int depth, Ending ending)
{
    Buffer buffer;
    if (depth > 1)
        descend(depth - 1, ending);
    else
        ending();
}

} // namespace

extern "C" int throw_through(int depth)
{
    try {
        descend(depth, [] { throw std::runtime_error("on purpose"); });
    } catch (const std::runtime_error &) {
        return 1;
    }
    return 0;
}

extern "C" void *exit_through(void *depth)
{
    descend(static_cast<int>(reinterpret_cast<size_t>(depth)), [] { pthread_exit(nullptr); });
    return depth;
}
