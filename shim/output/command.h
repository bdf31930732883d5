/* Has the cupool command explain a capture, so that no debug information is read in this process.
 */
#pragma once

enum explanation { EXPLAINED_CLEAN, EXPLAINED_LEAKS, NOT_EXPLAINED };

/* The exit report, which is not shown if `cupool check` will report. With a path, the command saves
 * the capture there again, with names. */
enum explanation command_explain_run(int capture_fd, const char *path);

enum explanation command_explain_event(int capture_fd, int event);

struct exit_statuses {
    int clean, leaked;
};

/* Like command_explain_run, but in place of this process, which then ends with one of the statuses.
 * `fallback` is the message if the command fails. Returns only if it cannot. */
void command_become_explainer(int capture_fd, const char *path, struct exit_statuses statuses,
                              const char *fallback);
