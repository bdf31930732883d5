/* An interpreter of call frame instructions (DWARF 5, section 6.4, in the .eh_frame dialect) that
 * follows only the CFA, rbp, rsp and the return address. Offsets wrap as unsigned numbers, and
 * their range is checked once, at the end. */
#include "tracker/stacks/unwind_rule.h"

#include "tracker/stacks/reader.h"

enum { RBP = 6, RSP = 7, RETURN_ADDRESS = 16, MAX_REMEMBERED = 4 };

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three carry an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,

    OP_DEREF = 0x06,
    OP_BREG_RBP = 0x70 + RBP,
};

/* Where the caller's value of a register is. */
struct saved {
    enum { UNCHANGED, UNDEFINED, AT_CFA, AT_RBP, ELSEWHERE } saved;
    uint64_t offset;
};

struct row {
    enum { CFA_UNKNOWN, CFA_IN_REGISTER, CFA_STORED_BY_RBP } cfa;
    uint64_t cfa_register, cfa_offset, stored_offset;
    struct saved rbp, rsp, return_address;
};

struct machine {
    uint64_t code_factor, data_factor;
    uint8_t address_encoding;
    bool augmented;
    uint64_t location;
    struct row row, initial, remembered[MAX_REMEMBERED];
    unsigned remembered_count;
};

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    reader->failed = true;
    return 0;
}

static uint64_t read_unsigned(struct reader *reader)
{
    return read_leb128(reader, false);
}

static uint64_t read_signed(struct reader *reader)
{
    return read_leb128(reader, true);
}

static uint64_t read_fixed(struct reader *reader, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)read_byte(reader) << (8 * i);
    return value;
}

static void skip_pointer(struct reader *reader, uint8_t encoding)
{
    enum { FORMAT = 0x07, LEB128 = 0x01, APPLICATION = 0x70, ALIGNED = 0x50 };
    static const uint8_t sizes[FORMAT + 1] = {[0] = 8, [2] = 2, [3] = 4, [4] = 8};
    if ((encoding & FORMAT) == LEB128)
        read_unsigned(reader);
    else if (sizes[encoding & FORMAT] && (encoding & APPLICATION) != ALIGNED)
        read_block(reader, sizes[encoding & FORMAT]);
    else
        reader->failed = true;
}

static bool read_augmentation(struct machine *machine, struct reader letters, struct reader *cie)
{
    uint8_t letter = read_byte(&letters);
    if (letter != 'z')
        return letter == '\0';
    machine->augmented = true;
    struct reader data = read_block(cie, read_unsigned(cie));
    while ((letter = read_byte(&letters))) {
        if (letter == 'R')
            machine->address_encoding = read_byte(&data);
        else if (letter == 'P')
            skip_pointer(&data, read_byte(&data));
        else if (letter == 'L')
            read_byte(&data);
        else
            return false; /* 'S', a signal frame, among others */
    }
    return !data.failed;
}

static bool read_cie_header(struct machine *machine, struct reader *cie)
{
    uint8_t version = read_byte(cie);
    struct reader letters = *cie;
    while (read_byte(cie))
        continue;
    machine->code_factor = read_unsigned(cie);
    machine->data_factor = read_signed(cie);
    return (version == 1 || version == 3) && read_byte(cie) == RETURN_ADDRESS &&
           read_augmentation(machine, letters, cie);
}

static struct saved *column(struct row *row, uint64_t number)
{
    switch (number) {
    case RBP:
        return &row->rbp;
    case RSP:
        return &row->rsp;
    case RETURN_ADDRESS:
        return &row->return_address;
    default:
        return NULL;
    }
}

static void save(struct machine *machine, uint64_t number, struct saved saved)
{
    struct saved *followed = column(&machine->row, number);
    if (followed)
        *followed = saved;
}

static void save_at_cfa(struct machine *machine, uint64_t number, uint64_t factored)
{
    save(machine, number, (struct saved){AT_CFA, factored * machine->data_factor});
}

static void restore(struct machine *machine, uint64_t number)
{
    const struct saved *initial = column(&machine->initial, number);
    if (initial)
        save(machine, number, *initial);
}

/* Reads an expression. True if it is "rbp + offset", dereferenced or not as `stored` asks. */
static bool read_rbp_expression(struct reader *program, bool stored, uint64_t *offset)
{
    struct reader expression = read_block(program, read_unsigned(program));
    if (read_byte(&expression) != OP_BREG_RBP)
        return false;
    *offset = read_signed(&expression);
    if (stored && read_byte(&expression) != OP_DEREF)
        return false;
    return !expression.failed && expression.left == 0;
}

/* The instructions whose first operand is the register that they describe. */
static bool describe_register(struct machine *machine, uint8_t opcode, struct reader *program)
{
    uint64_t number = read_unsigned(program), offset = 0;
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        save_at_cfa(machine, number, read_leb128(program, opcode == CFA_OFFSET_EXTENDED_SF));
        return true;
    case CFA_RESTORE_EXTENDED:
        restore(machine, number);
        return true;
    case CFA_UNDEFINED:
        save(machine, number, (struct saved){UNDEFINED, 0});
        return true;
    case CFA_SAME_VALUE:
        save(machine, number, (struct saved){UNCHANGED, 0});
        return true;
    case CFA_REGISTER:
        read_unsigned(program);
        save(machine, number, (struct saved){ELSEWHERE, 0});
        return true;
    case CFA_EXPRESSION: {
        bool by_rbp = read_rbp_expression(program, false, &offset);
        save(machine, number, (struct saved){by_rbp ? AT_RBP : ELSEWHERE, offset});
        return true;
    }
    default:
        return false;
    }
}

static bool execute(struct machine *machine, struct reader *program)
{
    struct row *row = &machine->row;
    uint8_t opcode = read_byte(program), operand = opcode & 0x3f;
    switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
    case CFA_NOP:
        return true;
    case CFA_GNU_ARGS_SIZE:
        read_unsigned(program);
        return true;
    case CFA_ADVANCE_LOC:
        machine->location += operand * machine->code_factor;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location +=
            read_fixed(program, 1u << (opcode - CFA_ADVANCE_LOC1)) * machine->code_factor;
        return true;
    case CFA_OFFSET:
        save_at_cfa(machine, operand, read_unsigned(program));
        return true;
    case CFA_RESTORE:
        restore(machine, operand);
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->remembered_count == 0)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
        row->cfa = CFA_IN_REGISTER;
        row->cfa_register = read_unsigned(program);
        if (opcode == CFA_DEF_CFA)
            row->cfa_offset = read_unsigned(program);
        else if (opcode == CFA_DEF_CFA_SF)
            row->cfa_offset = read_signed(program) * machine->data_factor;
        return true;
    case CFA_DEF_CFA_OFFSET:
        row->cfa_offset = read_unsigned(program);
        return true;
    case CFA_DEF_CFA_OFFSET_SF:
        row->cfa_offset = read_signed(program) * machine->data_factor;
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        row->cfa = read_rbp_expression(program, true, &row->stored_offset) ? CFA_STORED_BY_RBP
                                                                           : CFA_UNKNOWN;
        return true;
    default:
        return describe_register(machine, opcode, program);
    }
}

static bool run(struct machine *machine, struct reader *program, uint64_t offset)
{
    while (program->left > 0 && machine->location <= offset)
        if (!execute(machine, program))
            return false;
    return !program->failed;
}

static bool fits(uint64_t offset, int64_t limit)
{
    return (int64_t)offset >= -limit && (int64_t)offset <= limit;
}

static struct unwind_rule reduce(const struct row *row)
{
    const struct unwind_rule other = {.kind = UNWIND_OTHER};
    if (row->return_address.saved == UNDEFINED)
        return (struct unwind_rule){.kind = UNWIND_END};
    if (row->return_address.saved != AT_CFA || (int64_t)row->return_address.offset != -8 ||
        row->rsp.saved != UNCHANGED)
        return other;

    if (row->cfa == CFA_STORED_BY_RBP && fits(row->stored_offset, INT32_MAX) &&
        row->rbp.saved == AT_RBP && row->rbp.offset == 0)
        return (struct unwind_rule){(int32_t)row->stored_offset, 0, UNWIND_REALIGNED};

    bool cfa_is_simple = row->cfa == CFA_IN_REGISTER && fits(row->cfa_offset, INT32_MAX) &&
                         (row->cfa_register == RSP || row->cfa_register == RBP);
    bool rbp_is_simple =
        row->rbp.saved == UNCHANGED ||
        (row->rbp.saved == AT_CFA && row->rbp.offset != 0 && fits(row->rbp.offset, INT16_MAX));
    if (!cfa_is_simple || !rbp_is_simple)
        return other;
    return (struct unwind_rule){(int32_t)row->cfa_offset, (int16_t)row->rbp.offset,
                                row->cfa_register == RSP ? UNWIND_FROM_RSP : UNWIND_FROM_RBP};
}

struct unwind_rule unwind_rule_parse(struct unwind_entry cie, struct unwind_entry fde,
                                     uint64_t offset)
{
    const struct unwind_rule other = {.kind = UNWIND_OTHER};
    struct reader common = {cie.bytes, cie.size, false}, own = {fde.bytes, fde.size, false};
    struct machine machine = {0};
    if (!read_cie_header(&machine, &common) || !run(&machine, &common, offset))
        return other;
    machine.initial = machine.row;

    skip_pointer(&own, machine.address_encoding); /* the function's start */
    skip_pointer(&own, machine.address_encoding); /* its size */
    if (machine.augmented)
        read_block(&own, read_unsigned(&own));
    return run(&machine, &own, offset) ? reduce(&machine.row) : other;
}
