/* Taking a stack: the native half from the thread's memo or a walk, then the Python half. Also the
 * life of each thread's state, which is on the heap since thread stacks and static TLS are small.
 */
#include <pthread.h>
#include <stdlib.h>

#include "tracker/stacks/memo.h"
#include "tracker/stacks/modules.h"
#include "tracker/stacks/native_walk.h"
#include "tracker/stacks/python_frames.h"
#include "tracker/stacks/records.h"
#include "tracker/stacks/stack_walk.h"

struct thread {
    uint64_t modules_checked_at;
    struct memo memo;
    struct python_reader *python;
    struct walk walk;
};

/* What `this_thread` holds in place of a state. */
enum {
    NOT_STARTED,
    WALKING, /* so a signal handler, or a malloc that uses CUDA, cannot come in again */
    EXITING, /* its state has been freed, but other destructors may still call */
};

static _Thread_local uintptr_t this_thread __attribute__((tls_model("initial-exec")));
static unsigned max_depth;
static pthread_key_t exit_key;
static bool has_exit_key;

static void set_this_thread(uintptr_t state)
{
    atomic_signal_fence(memory_order_seq_cst);
    this_thread = state;
    atomic_signal_fence(memory_order_seq_cst);
}

static void destroy_thread(void *state)
{
    struct thread *thread = state;
    set_this_thread(WALKING);
    memo_clear(&thread->memo);
    python_reader_free(thread->python);
    free(thread);
    set_this_thread(EXITING);
}

void stacks_init(unsigned depth)
{
    max_depth = depth < STACKS_MAX_DEPTH ? depth : STACKS_MAX_DEPTH;
    python_interpreter_note_start();
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, destroy_thread) == 0;
}

static void check_modules(struct thread *thread)
{
    thread->modules_checked_at = modules_checked_at(modules_changes());
    uint32_t generation = modules_generation();
    if (generation != thread->walk.generation)
        memo_clear(&thread->memo);
    thread->walk.generation = generation;
}

/* NULL if the stack cannot be recorded. */
__attribute__((noinline)) static struct stack *take_by_walking(struct thread *thread,
                                                               uintptr_t frame)
{
    struct walk *walk = &thread->walk;
    struct frame_list python;
    if (!walk_stack(walk, frame) || !python_frames(&thread->python, walk->depth, &python))
        return NULL;
    struct stack *stack = records_stack(walk->frames, python);
    if (stack && walk->repeatable)
        memo_add(&thread->memo, frame, walk, stack);
    return stack;
}

/* The same native frames serve many Python lines. The leaf keeps the latest. */
__attribute__((noinline)) static struct stack *add_python_frames(struct thread *thread,
                                                                 struct memo_node *leaf)
{
    struct frame_list python;
    if (!python_frames(&thread->python, thread->walk.depth, &python))
        return NULL;
    if (frame_lists_equal(python, python_half(leaf->stack)))
        return leaf->stack;
    struct stack *stack = records_stack(native_half(leaf->stack), python);
    if (stack)
        leaf->stack = stack;
    return stack;
}

static inline struct stack *take_stack(struct thread *thread, uintptr_t frame)
{
    if (thread->modules_checked_at != modules_changes())
        check_modules(thread);
    struct memo_node *leaf = memo_find(&thread->memo, frame);
    if (!leaf)
        return take_by_walking(thread, frame);
    /* An interpreter cannot have gone since the leaf was made: that empties the memo. */
    return python_interpreter() ? add_python_frames(thread, leaf) : leaf->stack;
}

__attribute__((noinline)) static struct stack *take_with_new_state(uintptr_t frame)
{
    uintptr_t before = this_thread;
    if (before == WALKING || max_depth == 0)
        return NULL;
    set_this_thread(WALKING);
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread) {
        set_this_thread(before);
        return NULL;
    }
    thread->walk.depth = max_depth;
    walk_find_bounds(&thread->walk);
    check_modules(thread);
    struct stack *stack = take_by_walking(thread, frame);

    if (before == NOT_STARTED && has_exit_key && pthread_setspecific(exit_key, thread) == 0) {
        set_this_thread((uintptr_t)thread);
    } else {
        destroy_thread(thread); /* nothing would free it later */
        set_this_thread(before);
    }
    return stack;
}

struct stack *stack_walk(struct stack_origin origin)
{
    uintptr_t state = this_thread;
    struct stack *stack;
    if (state > EXITING) {
        set_this_thread(WALKING);
        stack = take_stack((struct thread *)state, (uintptr_t)origin.frame);
        set_this_thread(state);
    } else {
        stack = take_with_new_state((uintptr_t)origin.frame);
    }
    return stack ? stack : &records_other_stack;
}

struct stack *stack_walk_python_first(struct stack_origin origin)
{
    if (this_thread == NOT_STARTED)
        stack_walk(origin);
    uintptr_t state = this_thread;
    if (state <= EXITING)
        return stack_walk(origin);
    struct thread *thread = (struct thread *)state;
    struct frame_list python;
    set_this_thread(WALKING);
    bool read = python_frames(&thread->python, thread->walk.depth, &python);
    struct stack *stack = read && python.count
                              ? records_stack((struct frame_list){python.ids, 0, false}, python)
                              : take_stack(thread, (uintptr_t)origin.frame);
    set_this_thread(state);
    return stack ? stack : &records_other_stack;
}
