/* The option table, for a terminal. */
#pragma once

void help_print_options(void);
