/* Has the cupool command explain a capture, so that no debug information is read in this process.
 */
#pragma once

enum explanation { EXPLAINED_CLEAN, EXPLAINED_LEAKS, NOT_EXPLAINED };

/* The exit report. With a path, the command saves the capture there again, with names. */
enum explanation command_explain_run(int capture_fd, const char *path);

enum explanation command_explain_event(int capture_fd, int event);
