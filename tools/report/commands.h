/* The subcommands that read captures. Each takes its own name as argv[0], has its own --help, and
 * returns the exit status: 2 for bad usage or bad input. */
#pragma once

int report_command(int argc, char **argv);
int diff_command(int argc, char **argv);
/* What the library runs at exit and on misuse; see docs/capture-format.md. */
int explain_command(int argc, char **argv);
