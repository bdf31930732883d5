/* Frames, stacks, source lines and processes as the text views show them. */
#pragma once

#include "tools/base/text.h"
#include "tools/report/report.h"

/* "function file:line", within the room left in the line less `reserve` columns. */
void put_location(struct text *text, const struct frame *frame, size_t reserve);
/* `lead`, then "caller file:line < ..." for as many of the callers of `where` as fit. */
void put_callers(struct text *text, const struct call_stack *stack, const char *lead);
bool has_callers(const struct call_stack *stack);

/* One frame a line. The outer frames that it shares with `previous`, if any, are only counted. */
void print_stack(struct text *text, size_t indent, const struct call_stack *stack,
                 const struct call_stack *previous);
/* Nothing for NULL. */
void print_source(struct text *text, size_t indent, const char *source);

/* "rank 3", or else "pid 1234". */
struct short_text process_label(const struct process *process);
/* "train.py, pid 1234", with the rank and host if it has a rank. */
void put_process(struct text *text, const struct process *process);
