/* Prints its caller's stack as JSON, for tests of names: [[module, offset], ...]. */
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>

__attribute__((noinline)) static void print_stack(void)
{
    void *addresses[64];
    int count = backtrace(addresses, 64);
    for (int i = 1; i < count; i++) {
        Dl_info info;
        struct link_map *module;
        dladdr1(addresses[i], &info, (void **)&module, RTLD_DL_LINKMAP);
        printf("%s[\"%s\", %zu]", i == 1 ? "[" : ", ", info.dli_fname,
               (size_t)addresses[i] - module->l_addr);
    }
    puts("]");
}
