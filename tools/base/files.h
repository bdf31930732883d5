/* Reading the files that users name, replacing files safely, and saying why either failed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct failure {
    char message[1024];
};

/* Records the reason and returns false. */
bool fail(struct failure *failure, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A whole text file as UTF-8 without a byte order mark, to be freed; "-" is standard input.
 * NULL if it cannot be read, is not text, or has more than `limit` bytes. */
char *read_text(const char *path, size_t limit, struct failure *failure);

/* For paths that a capture names, where a pipe or a device must not hold us up. -1 on failure. */
int open_regular_file(const char *path);

/* Replaces `path` with what `fill` writes, or leaves it as it was. */
bool replace_file(const char *path, bool (*fill)(FILE *, const void *), const void *argument,
                  struct failure *failure);
