/* The call frame interpreter and the line table decoders, on bytes written out here. */
#include "tests/unit/stacks/support.h"
#include "tracker/stacks/line_table.h"
#include "tracker/stacks/unwind_rule.h"

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define ENTRY(...) ((struct unwind_entry){BYTES(__VA_ARGS__)})
/* As compilers write them: CFA = rsp + 8, the return address below it, four-byte addresses. */
#define USUAL_CIE ENTRY(1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1)
#define FDE(...) ENTRY(0, 0, 0, 0, 0, 0, 0, 0, 0, __VA_ARGS__)

static void assert_rule(struct unwind_entry fde, uint64_t offset, enum unwind_kind kind,
                        int cfa_offset, int rbp_offset)
{
    struct unwind_rule rule = unwind_rule_parse(USUAL_CIE, fde, offset);
    assert_int_equal(rule.kind, kind);
    assert_int_equal(rule.cfa_offset, cfa_offset);
    assert_int_equal(rule.rbp_offset, rbp_offset);
}

static void rules_follow_a_function_through_its_prologue_and_early_return(void **state)
{
    (void)state;
    struct unwind_entry fde = FDE(0x41, 0x0e, 16, 0x86, 2,            /* 1: push %rbp */
                                  0x43, 0x0d, 6,                      /* 4: mov %rsp, %rbp */
                                  0x03, 0, 1, 0x0a, 0x0c, 7, 8, 0xc6, /* 260: leave */
                                  0x41, 0x0b);                        /* 261: after the ret */
    assert_rule(fde, 0, UNWIND_FROM_RSP, 8, 0);
    assert_rule(fde, 3, UNWIND_FROM_RSP, 16, -16);
    assert_rule(fde, 259, UNWIND_FROM_RBP, 16, -16);
    assert_rule(fde, 260, UNWIND_FROM_RSP, 8, 0);
    assert_rule(fde, 261, UNWIND_FROM_RBP, 16, -16);
}

static void realigned_and_outermost_frames_have_rules(void **state)
{
    (void)state;
    assert_rule(FDE(0x10, 6, 2, 0x76, 0, 0x0f, 3, 0x76, 0x78, 0x06), 0, UNWIND_REALIGNED, -8, 0);
    assert_rule(FDE(0x07, 16), 0, UNWIND_END, 0, 0);
}

static void a_personality_and_its_data_are_skipped(void **state)
{
    (void)state;
    struct unwind_entry cie = ENTRY(1, 'z', 'P', 'L', 'R', 0, 1, 0x78, 16, 7, 0x9b, 1, 2, 3, 4,
                                    0x1b, 0x1b, 0x0c, 7, 8, 0x90, 1);
    struct unwind_entry fde = ENTRY(0, 0, 0, 0, 0, 0, 0, 0, 4, 9, 9, 9, 9, 0x0e, 0x80, 1);
    assert_int_equal(unwind_rule_parse(cie, fde, 0).cfa_offset, 128);
}

static void rare_and_damaged_entries_are_left_to_libgcc(void **state)
{
    (void)state;
    const struct unwind_entry fdes[] = {
        FDE(0x0d, 3),                            /* CFA in rbx */
        FDE(0x09, 6, 3),                         /* rbp in rbx */
        FDE(0x90, 2),                            /* the return address elsewhere */
        FDE(0x87, 3),                            /* rsp saved */
        FDE(0x86, 0x80, 0x80, 1),                /* rbp too far away */
        FDE(0x0e, 0x80, 0x80, 0x80, 0x80, 0x10), /* a frame of 4 GiB */
        FDE(0x0e, 0x80),                         /* cut short */
        FDE(0x0f, 100, 0x76),                    /* an expression longer than the entry */
        FDE(0x0b),                               /* nothing remembered */
        FDE(0x0a, 0x0a, 0x0a, 0x0a, 0x0a),       /* too much remembered */
        FDE(0x3f, 0),                            /* unknown */
        ENTRY(0, 0, 0),
    };
    for (size_t i = 0; i < sizeof fdes / sizeof *fdes; i++)
        assert_rule(fdes[i], 0, UNWIND_OTHER, 0, 0);

    struct unwind_entry signal =
        ENTRY(1, 'z', 'R', 'S', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1);
    assert_int_equal(unwind_rule_parse(signal, FDE(0), 0).kind, UNWIND_OTHER);
    for (struct unwind_entry cie = USUAL_CIE; cie.size-- > 0;)
        assert_int_equal(unwind_rule_parse(cie, FDE(0), 0).kind, UNWIND_OTHER);
}

/* `lines` has one line for each two bytes of code, in a function that starts on line 10. */
static void assert_lines(enum line_encoding encoding, const uint8_t *table, size_t size,
                         const uint8_t *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(line_table_find(encoding, table, size, 10, 2 * (int32_t)i).line, lines[i]);
    assert_int_equal(line_table_find(encoding, table, size, 10, -1).line, 10);
}

static void lines_go_forwards_backwards_and_missing(void **state)
{
    (void)state;
    assert_lines(LINES_LNOTAB, BYTES(2, 1, 2, 127, 0, 73, 2, 0xfe), BYTES(10, 11, 211, 209, 209));
    assert_lines(LINES_RANGES, BYTES(2, 1, 2, 0x80, 0, 127, 2, 73, 2, 0xfe),
                 BYTES(11, 0, 211, 209, 0));
    assert_lines(LINES_LOCATIONS,
                 BYTES(0x81, 0x12,             /* short form, two units */
                       0xe0, 4, 9,             /* two lines on */
                       0xf8,                   /* no location */
                       0xf0, 0x48, 3, 0, 1, 2, /* long form, 100 lines on */
                       0xe8, 5),               /* no columns, two lines back */
                 BYTES(10, 10, 12, 0, 112, 110, 0));
}

static void damaged_line_tables_give_no_line(void **state)
{
    (void)state;
    assert_lines(LINES_LNOTAB, BYTES(0, 0x80), BYTES(0));
    assert_lines(LINES_RANGES, BYTES(2), BYTES(0));
    assert_lines(LINES_LOCATIONS, BYTES(0xf0, 0x48), BYTES(0));
    assert_int_equal(line_table_find(LINES_RANGES, BYTES(2, 1), INT32_MAX, 0).line, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_follow_a_function_through_its_prologue_and_early_return),
        cmocka_unit_test(realigned_and_outermost_frames_have_rules),
        cmocka_unit_test(a_personality_and_its_data_are_skipped),
        cmocka_unit_test(rare_and_damaged_entries_are_left_to_libgcc),
        cmocka_unit_test(lines_go_forwards_backwards_and_missing),
        cmocka_unit_test(damaged_line_tables_give_no_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
