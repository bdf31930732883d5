/* Just enough UTF-8 for names, which come from binaries and file systems as arbitrary bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the character that `text` starts with, or 0 if it is malformed. */
size_t utf8_decode(const char *text, uint32_t *character);
bool utf8_valid(const char *text);
/* Replaces each malformed byte with '?', in place. */
char *utf8_repair(char *text);
