/* The subcommands of this folder, and what they share. Each takes its own name as argv[0]. */
#pragma once

#include "tools/report/arena.h"
#include "tools/report/text.h"

int run_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
