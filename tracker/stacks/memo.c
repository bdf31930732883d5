/* Adding to the memo. It starts small, and when full starts afresh at twice the size. At the
 * largest it keeps what it has for a while: a thread with more stacks than fit would otherwise
 * spend its time replacing them. */
#include "tracker/stacks/memo.h"

#include <stdlib.h>

enum {
    FIRST_NODE_SLOTS = 128,
    MAX_NODE_SLOTS = 4096, /* with their words, 1.1 MiB */
    WORDS_PER_SLOT = 16,
    REFUSALS_BEFORE_RESTART = 16 * MAX_NODE_SLOTS,
};

_Static_assert(FIRST_NODE_SLOTS *WORDS_PER_SLOT >= WALK_MAX_WORDS, "any walk fits an empty memo");

void memo_clear(struct memo *memo)
{
    free(memo->nodes);
    free(memo->words);
    *memo = (struct memo){0};
}

static bool restart(struct memo *memo, uint32_t slots)
{
    memo_clear(memo);
    memo->nodes = calloc(slots, sizeof *memo->nodes);
    memo->words = malloc(sizeof *memo->words * WORDS_PER_SLOT * slots);
    memo->node_slots = slots;
    if (!memo->nodes || !memo->words)
        memo_clear(memo);
    return memo->nodes != NULL;
}

static bool make_room(struct memo *memo, unsigned word_count)
{
    uint32_t slots = memo->node_slots;
    if (memo->node_count + 2 <= slots / 2 &&
        memo->word_count + word_count <= slots * WORDS_PER_SLOT)
        return true;
    if (slots < MAX_NODE_SLOTS)
        return restart(memo, slots ? 2 * slots : FIRST_NODE_SLOTS);
    return ++memo->refused == REFUSALS_BEFORE_RESTART && restart(memo, slots);
}

/* Turns a node into a fork after `kept` words. What followed moves to a new child. */
static void split(struct memo *memo, struct memo_node *node, uint16_t kept)
{
    struct memo_node rest = *node;
    node->stack = NULL;
    node->word_count = kept;
    node->fork_number = (uint16_t)++memo->node_count;

    rest.parent = node->fork_number;
    rest.value = memo->words[node->first_word + kept].value;
    rest.first_word += kept + 1;
    rest.word_count -= kept + 1;
    *memo_slot(memo, rest.parent, rest.value) = rest;
}

void memo_add(struct memo *memo, uintptr_t frame, const struct walk *walk, struct stack *stack)
{
    if (!make_room(memo, walk->word_count))
        return;

    const struct stack_word *word = walk->words, *end = word + walk->word_count;
    uintptr_t parent = frame;
    struct memo_node *node;
    while ((node = memo_slot(memo, parent, word->value))->parent) {
        const struct stack_word *known = &memo->words[node->first_word];
        uint16_t same = 0;
        for (word++; same < node->word_count && word < end; word++, same++)
            if (word->value != known[same].value)
                break;
        /* Equal words lead to equal walks, unless code was replaced unannounced. */
        if (word == end || (same == node->word_count && node->stack))
            return;
        if (same < node->word_count)
            split(memo, node, same);
        parent = node->fork_number;
    }

    uint16_t count = (uint16_t)(end - word - 1);
    *node = (struct memo_node){parent, word->value, stack, memo->word_count, count, 0};
    memcpy(&memo->words[memo->word_count], word + 1, count * sizeof *word);
    memo->word_count += count;
    memo->node_count++;
}
