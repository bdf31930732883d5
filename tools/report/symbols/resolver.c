#include "tools/report/symbols/resolver.h"

#include "tools/report/symbols/binary.h"
#include "tools/report/symbols/rules.h"

#include <inttypes.h>

enum { MAX_WOVEN_FRAMES = 2048 };

struct frame_list {
    const struct frame *items[MAX_WOVEN_FRAMES];
    size_t count;
    bool truncated;
};

struct resolver {
    struct report *report;
    struct arena *arena;
    const char *debug_folder, *empty;
    struct table *binary_table, *frame_table, *stack_table;
    struct binary **binaries;
    size_t binary_count;
    struct frame_list native, woven; /* scratch */
};

struct resolver *resolver_new(struct report *report, const char *debug_folder)
{
    struct resolver *resolver = arena_array(report->arena, 1, sizeof *resolver);
    resolver->report = report;
    resolver->arena = report->arena;
    resolver->debug_folder = debug_folder;
    resolver->empty = arena_intern(report->arena, "");
    return resolver;
}

void resolver_close(struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->binary_count; i++)
        binary_close(resolver->binaries[i]);
}

static struct binary *binary_of(struct resolver *resolver, const struct capture *capture,
                                const struct captured_module *module)
{
    struct arena *arena = resolver->arena;
    void **slot = table_slot(arena, &resolver->binary_table, module, sizeof *module);
    if (*slot)
        return *slot;
    struct binary_request request = {module, capture->process.started, resolver->debug_folder,
                                     module_needs_lines(module->path)};
    struct binary *binary = binary_open(&request, arena);
    *APPEND(arena, resolver->binaries, resolver->binary_count) = *slot = binary;
    return binary;
}

/* Returns why the frame's binary could not be asked, or NULL. */
static const char *find_names(struct resolver *resolver, const struct capture *capture,
                              struct captured_frame *frame)
{
    if (frame->names.count || frame->module < 0)
        return NULL;
    struct binary *binary = binary_of(resolver, capture, &capture->modules[frame->module]);
    frame->names = binary_names(binary, frame->offset);
    return binary_problem(binary);
}

void resolve_all_frames(struct resolver *resolver, struct capture *capture)
{
    for (size_t i = 0; i < capture->frame_count; i++)
        find_names(resolver, capture, &capture->frames[i]);
}

static const struct frame *intern_frame(struct resolver *resolver, struct frame wanted)
{
    const uintptr_t key[] = {(uintptr_t)wanted.function, (uintptr_t)wanted.file,
                             (uintptr_t)wanted.module, wanted.line, wanted.python};
    void **slot = table_slot(resolver->arena, &resolver->frame_table, key, sizeof key);
    if (!*slot) {
        struct report *report = resolver->report;
        wanted.id = (uint32_t)report->frame_count;
        classify_frame(&wanted, resolver->arena);
        *slot = arena_copy(resolver->arena, &wanted, 1, sizeof wanted);
        *APPEND(resolver->arena, report->frames, report->frame_count) = *slot;
    }
    return *slot;
}

const struct frame *resolve_label(struct resolver *resolver, const char *label)
{
    return intern_frame(resolver, (struct frame){.function = arena_intern(resolver->arena, label),
                                                 .file = resolver->empty,
                                                 .module = resolver->empty,
                                                 .named = *label != '('});
}

static void push(struct frame_list *list, const struct frame *frame)
{
    if (list->count < MAX_WOVEN_FRAMES)
        list->items[list->count++] = frame;
    else
        list->truncated = true;
}

/* Pushes the frame, after any that were inlined into it. */
static void push_captured(struct resolver *resolver, struct frame_list *list,
                          const struct capture *capture, uint32_t index)
{
    struct captured_frame *captured = &capture->frames[index];
    const char *problem = find_names(resolver, capture, captured);
    const char *empty = resolver->empty;
    const char *module = captured->module < 0 ? empty : capture->modules[captured->module].path;
    size_t count = captured->names.count;
    for (size_t i = 0; (i == 0 || i < count) && !list->truncated; i++) {
        struct source_name name =
            count ? captured->names.items[i] : (struct source_name){empty, empty, 0};
        bool named = *name.function;
        if (!named)
            name.function = arena_printf(resolver->arena, "%s%s0x%" PRIx64, base_name(module),
                                         *module ? "+" : "", captured->offset);
        const struct frame *frame = intern_frame(resolver, (struct frame){
                                                               .function = name.function,
                                                               .file = name.file,
                                                               .line = name.line,
                                                               .module = module,
                                                               .python = captured->python,
                                                               .named = named,
                                                               .binary_lost = problem != NULL,
                                                           });
        push(list, frame);
        if (problem && frame->owner == CODE_USER)
            report_add_notice(resolver->report,
                              arena_printf(resolver->arena, "%s %s, so its frames show as offsets.",
                                           module, problem));
    }
}

/* The native frame at which the Python frames go that no loop frame claims: a stripped interpreter
 * has no names for its loop's cold parts. With none, or with frames cut off, they go last. */
static size_t last_interpreter_frame(const struct frame_list *native, bool truncated)
{
    for (size_t i = native->count; i-- > 0 && !truncated;)
        if (native->items[i]->owner == CODE_INTERPRETER)
            return i;
    return native->count;
}

/* Each call of the interpreter loop gives way to the Python frames that it was running. */
static void weave(struct resolver *resolver, const struct capture *capture,
                  const struct captured_stack *stack)
{
    struct frame_list *native = &resolver->native, *woven = &resolver->woven;
    native->count = woven->count = 0;
    native->truncated = woven->truncated = false;
    for (size_t i = 0; i < stack->native.count; i++)
        push_captured(resolver, native, capture, stack->native.items[i]);

    size_t last = last_interpreter_frame(native, stack->native_truncated), next = 0;
    for (size_t i = 0; i <= native->count; i++) {
        const struct frame *frame = i < native->count ? native->items[i] : NULL;
        if (frame && (frame->owner != CODE_INTERPRETER || !stack->python.count))
            push(woven, frame);
        bool due = i == last || (frame && is_interpreter_loop(frame));
        while (due && next < stack->python.count) {
            uint32_t index = stack->python.items[next++];
            push_captured(resolver, woven, capture, index);
            due = i == last || !capture->frames[index].entry;
        }
    }
}

struct call_stack resolve_stack(struct resolver *resolver, struct capture *capture, size_t index)
{
    struct arena *arena = resolver->arena;
    const struct captured_stack *captured = &capture->stacks[index];
    const struct frame_list *woven = &resolver->woven;
    weave(resolver, capture, captured);

    size_t frame_size = sizeof(const struct frame *);
    void **slot =
        table_slot(arena, &resolver->stack_table, woven->items, woven->count * frame_size);
    if (!*slot) {
        struct call_stack stack = {.frames =
                                       arena_copy(arena, woven->items, woven->count, frame_size),
                                   .count = woven->count};
        if (stack.count)
            locate_user(&stack);
        else
            stack.where = resolve_label(resolver, "(no stack kept)");
        *slot = arena_copy(arena, &stack, 1, sizeof stack);
    }
    struct call_stack stack = *(struct call_stack *)*slot;
    stack.truncated = captured->native_truncated || captured->python_truncated ||
                      resolver->native.truncated || woven->truncated;
    return stack;
}
