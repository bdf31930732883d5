// Reaches print_stack through a template, a lambda, an operator and an inlined call.
#include "print_stack.h"

#include <functional>
#include <string>
#include <vector>

static volatile int no_tail_calls;

namespace store
{
__attribute__((always_inline)) inline void inlined()
{
    print_stack(); // in inlined
}

namespace
{
template <typename T> struct Buffer {
    __attribute__((noinline)) std::string operator<<(const std::vector<T> &) const
    {
        inlined(); // in operator
        return {};
    }
};
} // namespace

__attribute__((noinline)) void run(const std::function<void(int)> &action)
{
    action(1); // in run
    no_tail_calls = 1;
}
} // namespace store

int main()
{
    store::run([](int) {
        store::Buffer<std::pair<int, std::string>>() << std::vector<std::pair<int, std::string>>();
    });
    return no_tail_calls - 1;
}
