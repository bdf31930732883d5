/* The fields of one line of a trace. The parsers accept a whole field or nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Cuts the next field out of *line, without its quotes and outer spaces. After the last field
 * *line is NULL. */
char *field_next(char **line, char separator);

bool field_decimal(const char *text, uint64_t *value);
bool field_hexadecimal(const char *text, uint64_t *value);
/* 13:05:02.123456, as nanoseconds since midnight. */
bool field_time_of_day(const char *text, uint64_t *value);
