/* Where the library's words go: CUPOOL_LOG. */
#pragma once

/* At load: remembers what standard error is. */
void log_note_start(void);

/* A descriptor of the log; -1 if there is none. */
int log_open(void);
void log_close(int fd);

/* One line, prefixed with the library's name. Keeps errno. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);
