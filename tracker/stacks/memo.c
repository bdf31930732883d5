/* Adding to the memo. It starts small, and when full starts afresh at twice the size. At the
 * largest it keeps what it has for a while: a thread with more stacks than fit would otherwise
 * spend its time replacing them. */
#include "tracker/stacks/memo.h"

#include <stdlib.h>

enum {
    FIRST_NODE_SLOTS = 128,
    MAX_NODE_SLOTS = 8192, /* with their words, 2.25 MiB */
    WORDS_PER_SLOT = 16,
    REFUSALS_BEFORE_RESTART = 8 * MAX_NODE_SLOTS,
};

_Static_assert(FIRST_NODE_SLOTS *WORDS_PER_SLOT >= WALK_MAX_WORDS + MEMO_STRIDE,
               "any walk fits an empty memo");

void memo_clear(struct memo *memo)
{
    free(memo->nodes);
    free(memo->words);
    *memo = (struct memo){0};
}

/* Without memory the memo stays as it was. */
static bool restart(struct memo *memo, uint32_t slots)
{
    struct memo_node *nodes = calloc(slots, sizeof *nodes);
    struct stack_word *words = nodes ? malloc(sizeof *words * WORDS_PER_SLOT * slots) : NULL;
    if (!words) {
        free(nodes);
        return false;
    }
    memo_clear(memo);
    memo->nodes = nodes;
    memo->words = words;
    memo->node_slots = slots;
    return true;
}

static bool make_room(struct memo *memo, unsigned word_count)
{
    uint32_t slots = memo->node_slots;
    if (memo->node_count + 2 <= slots / 4 &&
        memo->word_count + word_count <= slots * WORDS_PER_SLOT)
        return true;
    if (slots < MAX_NODE_SLOTS)
        return restart(memo, slots ? 2 * slots : FIRST_NODE_SLOTS);
    return ++memo->refused >= REFUSALS_BEFORE_RESTART && restart(memo, slots);
}

/* Turns a node into a fork at one of its words. What it was moves to a new child. */
static void split(struct memo *memo, struct memo_node *node, uint16_t index)
{
    const struct stack_word *word = &memo->words[node->first_word + index];
    struct memo_node child = *node;
    node->fork_offset = word->offset;
    node->word_count = index;
    node->fork_number = (uint16_t)++memo->node_count;

    child.parent = node->fork_number;
    child.value = word->value;
    *memo_slot(memo, child.parent, child.value) = child;
}

void memo_add(struct memo *memo, uintptr_t frame, const struct walk *walk, struct stack *stack)
{
    const struct stack_word *words = walk->words;
    uint16_t count = (uint16_t)walk->word_count, same = 0;
    unsigned padded = (count + MEMO_STRIDE - 1) / MEMO_STRIDE * MEMO_STRIDE;
    if (!make_room(memo, padded))
        return;

    uintptr_t parent = frame;
    struct memo_node *node;
    while ((node = memo_slot(memo, parent, words[same].value))->parent) {
        const struct stack_word *known = &memo->words[node->first_word];
        while (same < node->word_count && same < count && words[same].value == known[same].value)
            same++;
        /* Equal words lead to equal walks, unless code was replaced unannounced. */
        if (same == count || (same == node->word_count && !node->fork_number))
            return;
        if (same < node->word_count)
            split(memo, node, same);
        parent = node->fork_number;
    }

    *node = (struct memo_node){parent, words[same].value, {stack}, memo->word_count, count, 0};
    memo->node_count++;
    for (unsigned i = 0; i < padded; i++)
        memo->words[memo->word_count++] = words[i < count ? i : 0];
}
