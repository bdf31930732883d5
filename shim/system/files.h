/* File work that the program cannot notice. */
#pragma once

#include <signal.h>
#include <stddef.h>

/* Between quiet_begin and quiet_end the thread cannot be cancelled, a broken pipe or a limit on
 * file size raises no signal, and errno is kept. */
struct quiet {
    int saved_errno, cancel_state;
    sigset_t mask, pending;
};

void quiet_begin(struct quiet *quiet);
void quiet_end(const struct quiet *quiet);

/* Moves a new descriptor out of the standard three, which the program may have closed. */
int file_keep_off_stdio(int fd);

/* Opens for writing. Never follows a last link, which anyone can plant in a shared folder, and
 * never waits for a pipe's reader. Returns the descriptor, or -1 with errno set. */
int file_open_output(const char *path, int flags);

/* Returns 0 or an errno value. */
int file_write_all(int fd, const char *data, size_t size);

/* Reads the start of a file as a string. Returns its length; 0 on failure. */
size_t file_read_text(const char *path, char *text, size_t size);

/* Has `fill` write a new file, which then takes the place of `path` in one step. `fill` returns 0
 * or an errno value. Returns a readable descriptor of the file, or -1 with errno set. */
int file_replace(const char *path, int (*fill)(int fd, void *argument), void *argument);

/* Renames a regular file from NAME.EXT to NAME.1.EXT, or to the next number that is free. */
void file_move_aside(const char *path);
