/* A flag for each row of the option table: --max-cached=1G sets CUPOOL_MAX_CACHED. */
#pragma once

#include <stdbool.h>

#include "shim/options/options.h"

#define FLAG_NAME_MAX 64

enum flag_result { FLAG_OTHER, FLAG_TAKEN, FLAG_BAD };

/* "--max-cached" for MAX_CACHED. */
void flag_name(const struct option_row *row, char name[FLAG_NAME_MAX]);
bool flag_is_switch(const struct option_row *row);
bool flag_is_help(const char *argument);

/* For a subcommand that takes no arguments but got one: prints its usage, returns the status. */
int usage_only(const char *usage, const char *argument);

/* The take functions look at **cursor, in a list that ends with NULL, and step past what they
 * take. FLAG_BAD comes after a message. */

/* Takes `name=VALUE` or `name VALUE`. */
enum flag_result flag_take_value(char ***cursor, const char *name, const char **value);

/* Takes an option's flag and sets its variable. Any other flag is bad. */
enum flag_result flag_take_option(char ***cursor, const char *command);

/* Reads the variables; false, after messages, if one is bad or unknown. */
bool flags_read_options(struct options *options);
