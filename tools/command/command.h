/* The subcommands of this folder, and what they share. Each takes its own name as argv[0]. */
#pragma once

#include "tools/report/arena.h"

enum { STATUS_BAD_INPUT = 2 };

int run_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int doctor_command(int argc, char **argv);

/* Prints "cupool: " and a line to standard error. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The caller frees the text. Like must_have, it ends the command if memory runs out. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
