/* x86-64 stacks that no compiler made: switched ones, generated code, and rare or false rules. */
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/unit/stacks/support.h"

enum { PAGE = 4096, STACK_BYTES = 64 * PAGE };

typedef struct stack *capture_function(void);

/* Switches to the stack that ends at `top`, and claims that its own caller is found there. */
struct stack *call_on_stack(capture_function *function, void *top);
/* Describes its frame by rbx, as the lazy binder does. */
struct stack *call_with_cfa_in_rbx(capture_function *function);

__asm__(".pushsection .text\n"
        "call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbx\n"
        "    mov %rsp, %rbx\n"
        "    mov %rsi, %rsp\n"
        "    call *%rdi\n"
        "    mov %rbx, %rsp\n"
        "    pop %rbx\n"
        "    ret\n"
        "    .cfi_endproc\n"
        "call_with_cfa_in_rbx:\n"
        "    .cfi_startproc\n"
        "    push %rbx\n"
        "    .cfi_offset %rbx, -16\n"
        "    mov %rsp, %rbx\n"
        "    .cfi_def_cfa %rbx, 16\n"
        "    call *%rdi\n"
        "    pop %rbx\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection\n");

static char *map(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    return memory;
}

static struct stack *from_context;

static void run_in_context(void)
{
    from_context = descend(5, 4, checked_hook);
}

static void a_context_has_its_own_frames(void **state)
{
    (void)state;
    static ucontext_t outer, inner;
    char *memory = map(STACK_BYTES);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = memory, .ss_size = STACK_BYTES};
    inner.uc_link = &outer;
    makecontext(&inner, run_in_context, 0);
    assert_int_equal(swapcontext(&outer, &inner), 0);
    assert_non_null(from_context);
    assert_in_range(from_context->native_count, 6, 8);
    munmap(inner.uc_stack.ss_sp, STACK_BYTES);
}

static void a_stack_that_ends_unannounced_is_not_read_past(void **state)
{
    (void)state;
    char *memory = map(STACK_BYTES + PAGE), *top = memory + STACK_BYTES;
    const uintptr_t rubbish = 0x1234567;
    memcpy(top, &rubbish, sizeof rubbish);
    struct stack *stack = call_on_stack(hook, top);
    assert_int_equal(stack->native_count, 2);
    assert_int_equal(frame_of(stack, 1)->module, -1);

    assert_int_equal(mprotect(top, PAGE, PROT_NONE), 0);
    assert_int_equal(call_on_stack(hook, top)->native_count, 1);
    munmap(memory, STACK_BYTES + PAGE);
}

static void a_rare_rule_goes_to_libgcc(void **state)
{
    (void)state;
    calls = (struct calls){0};
    struct stack *stack = call_with_cfa_in_rbx(checked_hook);
    assert_non_null(stack);
    assert_true(stack->native_count > 3);
    assert_int_equal(calls.libgcc_walks, 1);
}

void register_frame(const void *entries) __asm__("__register_frame");
void deregister_frame(const void *entries) __asm__("__deregister_frame");

/* Writes a function that calls its argument from a frame of `size` bytes, and its .eh_frame. */
static void generate(char *page, uint8_t size, uint8_t entries[64])
{
    /* sub $size, %rsp; call *%rdi; add $size, %rsp; ret */
    const uint8_t code[] = {0x48, 0x83, 0xec, size, 0xff, 0xd7, 0x48, 0x83, 0xc4, size, 0xc3};
    assert_int_equal(mprotect(page, PAGE, PROT_READ | PROT_WRITE), 0);
    memcpy(page, code, sizeof code);
    assert_int_equal(mprotect(page, PAGE, PROT_READ | PROT_EXEC), 0);

    const uint8_t cie[24] = {20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1};
    const struct {
        uint32_t length, cie_distance;
        uint64_t start, size;
        uint8_t program[8];
    } fde = {28, 28, (uintptr_t)page, sizeof code, {0x44, 0x0e, size + 8}};
    memset(entries, 0, 64);
    memcpy(entries, cie, sizeof cie);
    memcpy(entries + sizeof cie, &fde, sizeof fde);
}

static void generated_code_is_crossed_only_while_it_is_registered(void **state)
{
    (void)state;
    char *page = map(PAGE);
    struct stack *(*generated)(capture_function *) = (struct stack * (*)(capture_function *)) page;
    _Alignas(8) uint8_t entries[64];
    for (uint8_t size = 8; size <= 72; size += 32) {
        generate(page, size, entries);
        struct stack *stack = generated(checked_hook);
        assert_non_null(stack);
        assert_int_equal(stack->native_count, 1);
        assert_int_equal(frame_of(stack, 0)->module, -1);
        assert_int_equal(frame_of(stack, 0)->offset, (uintptr_t)page + 6);

        register_frame(entries);
        stack = generated(checked_hook);
        deregister_frame(entries);
        assert_non_null(stack);
        assert_true(stack->native_count > 3);
    }
    munmap(page, PAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_that_ends_unannounced_is_not_read_past),
        cmocka_unit_test(a_rare_rule_goes_to_libgcc),
        cmocka_unit_test(generated_code_is_crossed_only_while_it_is_registered),
        cmocka_unit_test(a_context_has_its_own_frames),
    };
    stacks_init(DEPTH);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
