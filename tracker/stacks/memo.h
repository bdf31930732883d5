/* One thread's memory of its recent walks. Repeating a walk needs no rules: it is enough to compare
 * the words that it read, and unlike the steps of a walk those loads do not wait for each other.
 *
 * Walks from one frame share their first words, so they are kept in a radix tree. A lookup reads
 * just the words at which they part, and then compares the one walk that this leads to. The nodes
 * lie in one hash table, keyed by parent and value. */
#pragma once

#include <stdint.h>

#include "tracker/stacks/native_walk.h"

/* Words are compared this many at a time. A walk is padded with copies of its first. */
enum { MEMO_STRIDE = 4 };

struct memo_node {
    uintptr_t parent; /* the number of a fork; for a root the frame's address; 0 if unused */
    uintptr_t value;  /* the word at the parent's fork; for a root the first return address */
    union {
        struct stack *stack;  /* of a leaf */
        uint32_t fork_offset; /* of the word that picks the child */
    };
    uint32_t first_word;  /* of a leaf's walk, or of any walk under a fork */
    uint16_t word_count;  /* of that walk, or those before the fork */
    uint16_t fork_number; /* 0 in a leaf */
};

/* Zeroed, it is empty. */
struct memo {
    struct memo_node *nodes; /* open addressing, at most a quarter full */
    struct stack_word *words;
    uint32_t node_slots, node_count, word_count;
    uint32_t refused; /* walks turned away since it became full */
};

/* Remembers a repeatable walk, if there is room. */
void memo_add(struct memo *memo, uintptr_t frame, const struct walk *walk, struct stack *stack);

/* Frees the memory, and leaves the memo empty. */
void memo_clear(struct memo *memo);

/* The node with this key, or else the unused one where it belongs. */
static inline struct memo_node *memo_slot(const struct memo *memo, uintptr_t parent,
                                          uintptr_t value)
{
    for (uint32_t at = (uint32_t)(((value + (parent << 20)) * 0x9e3779b97f4a7c15) >> 44);; at++) {
        struct memo_node *node = &memo->nodes[at & (memo->node_slots - 1)];
        if ((node->parent == parent && node->value == value) || !node->parent)
            return node;
    }
}

static inline uintptr_t word_difference(uintptr_t frame, const struct stack_word *word)
{
    return stack_word_at(frame + word->offset) ^ word->value;
}

/* The leaf whose stack has the native frames now above `frame`, or NULL. */
static inline struct memo_node *memo_find(const struct memo *memo, uintptr_t frame)
{
    if (!memo->nodes)
        return NULL;
    struct memo_node *node = memo_slot(memo, frame, stack_word_at(frame + sizeof(uintptr_t)));
    while (node->fork_number)
        node = memo_slot(memo, node->fork_number, stack_word_at(frame + node->fork_offset));
    if (!node->parent)
        return NULL;

    const struct stack_word *word = &memo->words[node->first_word];
    for (const struct stack_word *end = word + node->word_count; word < end; word += MEMO_STRIDE)
        if (word_difference(frame, word) | word_difference(frame, word + 1) |
            word_difference(frame, word + 2) | word_difference(frame, word + 3))
            return NULL;
    return node;
}
