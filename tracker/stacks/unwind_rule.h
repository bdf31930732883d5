/* Reduces the DWARF call frame information for one x86-64 instruction to the step from its frame to
 * the caller's. The canonical frame address (CFA) is the caller's stack pointer, and the return
 * address lies just below it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum unwind_kind {
    UNWIND_OTHER,     /* a signal frame, a rare rule or bad data: needs a full unwinder */
    UNWIND_END,       /* the outermost frame */
    UNWIND_FROM_RSP,  /* CFA = rsp + cfa_offset */
    UNWIND_FROM_RBP,  /* CFA = rbp + cfa_offset */
    UNWIND_REALIGNED, /* CFA is stored at rbp + cfa_offset, and the caller's rbp at rbp */
};

struct unwind_rule {
    int32_t cfa_offset;
    int16_t rbp_offset; /* the caller's rbp is at CFA + this; 0 if it is still in the register */
    uint8_t kind;
};

/* An entry of .eh_frame, from just after its length and its CIE id or pointer. */
struct unwind_entry {
    const uint8_t *bytes;
    size_t size;
};

/* The rule in force `offset` bytes into the function that `fde` describes. Any input is safe. */
struct unwind_rule unwind_rule_parse(struct unwind_entry cie, struct unwind_entry fde,
                                     uint64_t offset);
