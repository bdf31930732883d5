/* Fuzzes the call frame interpreter. Input: the offset, the size of the CIE, the CIE, the FDE. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tracker/stacks/unwind_rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || data[1] == 0 || data[1] > size - 2)
        return 0;
    /* Copied, so that a read past its end does not land in the FDE unnoticed. */
    size_t cie_size = data[1];
    uint8_t *cie = malloc(cie_size);
    if (!cie)
        return 0;
    memcpy(cie, data + 2, cie_size);
    struct unwind_entry fde = {data + 2 + cie_size, size - 2 - cie_size};
    struct unwind_rule rule = unwind_rule_parse((struct unwind_entry){cie, cie_size}, fde, data[0]);
    free(cie);

    bool has_own_rbp = rule.kind == UNWIND_FROM_RSP || rule.kind == UNWIND_FROM_RBP;
    if (rule.kind > UNWIND_REALIGNED || (rule.rbp_offset != 0 && !has_own_rbp))
        abort();
    return 0;
}
