/* The walk by cached rules, and libgcc's unwinder for stacks that those cannot describe. Memory
 * outside the thread's own stack, such as a coroutine's, is read only once the kernel has found it
 * readable: hand-made stacks often end without saying so. */
#include "tracker/stacks/native_walk.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "tracker/stacks/return_sites.h"

enum {
    WORD = sizeof(uintptr_t),
    SMALLEST_PAGE = 4096,
    /* With no limit on its size, the main thread's stack is said to reach down to the heap. */
    MAX_TRUSTED_STACK = 1 << 30,
};

enum outcome { WALKED, NOT_RECORDED, NEEDS_LIBGCC };

void walk_find_bounds(struct walk *walk)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    walk->low = walk->high = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
        walk->high = (uintptr_t)low + size;
        walk->low = walk->high - (size < MAX_TRUSTED_STACK ? size : MAX_TRUSTED_STACK);
    }
    pthread_attr_destroy(&attributes);
}

#ifdef __x86_64__
/* The kernel copies the new signal mask in before it rejects the operation, so nothing changes. */
static bool is_readable(uintptr_t address)
{
    enum { NO_OPERATION = -1, KERNEL_MASK_BYTES = 8 };
    return address >= SMALLEST_PAGE &&
           syscall(SYS_rt_sigprocmask, NO_OPERATION, address, NULL, KERNEL_MASK_BYTES) == -1 &&
           errno == EINVAL;
}

struct cursor {
    uintptr_t frame;
    uintptr_t trusted_bytes; /* from `frame` up */
    uintptr_t readable_page;
    struct stack_word *next_word;
    bool repeatable;
};

/* 0 if it cannot be read, which ends the walk. */
static inline uintptr_t read_word(struct cursor *cursor, uintptr_t address)
{
    uintptr_t offset = address - cursor->frame;
    if (offset < cursor->trusted_bytes && address % WORD == 0) {
        uintptr_t value = stack_word_at(address);
        *cursor->next_word++ = (struct stack_word){value, (uint32_t)offset};
        return value;
    }
    cursor->repeatable = false;
    if (address % WORD != 0)
        return 0;
    if (address / SMALLEST_PAGE != cursor->readable_page && !is_readable(address))
        return 0;
    cursor->readable_page = address / SMALLEST_PAGE;
    return stack_word_at(address);
}

static enum outcome walk_by_rules(struct walk *walk, uintptr_t frame)
{
    struct cursor cursor = {
        .frame = frame,
        .trusted_bytes = frame >= walk->low && frame < walk->high ? walk->high - frame : 0,
        .readable_page = frame / SMALLEST_PAGE,
        .next_word = walk->words,
        .repeatable = true,
    };
    /* rbp is read only when a rule needs it. In other functions it holds anything at all, and
     * would make equal stacks look different. */
    uintptr_t rsp = frame + 2 * WORD, rbp_slot = frame, address;
    const uint32_t generation = walk->generation, depth = walk->depth;
    uint16_t count = 0;

    while ((address = read_word(&cursor, rsp - WORD)) && count < depth) {
        struct return_site site = return_sites_get(address, generation);
        if (site.frame == NO_FRAME)
            return NOT_RECORDED;
        walk->ids[count++] = site.frame;
        cursor.repeatable &= site.lasting;

        struct unwind_rule rule = site.rule;
        if (rule.kind == UNWIND_FROM_RSP) {
            rsp += rule.cfa_offset;
        } else if (rule.kind == UNWIND_FROM_RBP) {
            rsp = read_word(&cursor, rbp_slot) + rule.cfa_offset;
        } else if (rule.kind == UNWIND_REALIGNED) {
            rbp_slot = read_word(&cursor, rbp_slot);
            rsp = read_word(&cursor, rbp_slot + rule.cfa_offset);
        } else if (rule.kind == UNWIND_END) {
            address = 0;
            break;
        } else {
            return NEEDS_LIBGCC;
        }
        rbp_slot = rule.rbp_offset ? rsp + rule.rbp_offset : rbp_slot;
    }
    walk->frames = (struct frame_list){walk->ids, count, .truncated = address != 0};
    walk->repeatable = cursor.repeatable;
    walk->word_count = (unsigned)(cursor.next_word - walk->words);
    return WALKED;
}
#endif

struct libgcc_walk {
    struct walk *walk;
    uintptr_t frame;
    enum outcome outcome;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct libgcc_walk *state = argument;
    struct frame_list *frames = &state->walk->frames;
    if (frames->count == 0 && _Unwind_GetCFA(context) <= state->frame)
        return _URC_NO_REASON; /* the hook, or something that it called */

    int interrupted;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (address == 0)
        return _URC_END_OF_STACK;
    if (frames->count == state->walk->depth) {
        frames->truncated = true;
        return _URC_END_OF_STACK;
    }
    /* Readers look one byte before a return address, so point past an interrupted instruction. */
    uint32_t id = return_sites_get(address + (interrupted != 0), state->walk->generation).frame;
    if (id == NO_FRAME) {
        state->outcome = NOT_RECORDED;
        return _URC_END_OF_STACK;
    }
    state->walk->ids[frames->count++] = id;
    return _URC_NO_REASON;
}

static enum outcome walk_by_libgcc(struct walk *walk, uintptr_t frame)
{
    struct libgcc_walk state = {walk, frame, WALKED};
    walk->frames = (struct frame_list){.ids = walk->ids};
    walk->repeatable = false;
    _Unwind_Backtrace(visit_frame, &state);
    return state.outcome;
}

bool walk_stack(struct walk *walk, uintptr_t frame)
{
#ifdef __x86_64__
    enum outcome outcome = walk_by_rules(walk, frame);
    if (outcome != NEEDS_LIBGCC)
        return outcome == WALKED;
#endif
    return walk_by_libgcc(walk, frame) == WALKED;
}
