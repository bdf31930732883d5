/* The subcommands. Each takes its own name as argv[0], has its own --help, and returns the exit
 * status: STATUS_FAILED for bad usage or bad input. */
#pragma once

#include "tools/base/arena.h"
#include "tools/base/text.h"

int run_command(int argc, char **argv);
int check_command(int argc, char **argv);
int report_command(int argc, char **argv);
int diff_command(int argc, char **argv);
/* What the library runs at exit and on misuse; see docs/capture-format.md. */
int explain_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
