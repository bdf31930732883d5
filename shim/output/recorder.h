/* Writes captures: while the program runs, on request, and at the end. Call with no lock held. */
#pragma once

#include "shim/output/command.h"
#include "tracker/capture_writer.h"

/* Fills in the figures that the caller knows, and returns a snapshot; NULL without memory. */
typedef struct snapshot *recorder_subject(struct capture_figures *figures);

void recorder_start(recorder_subject *subject);

/* After an allocation: the first one is saved at once, for a job that dies early. */
void recorder_note_allocation(void);

/* To CUPOOL_OUTPUT if `path` is NULL. Returns 0 or an errno value. */
int recorder_save(const char *path, const char *reason);

/* Saves the last capture and prints the report. Returns whether the user's code leaked; `by_exec`,
 * it ends the process with one of the statuses if it can. */
bool recorder_finish(struct exit_statuses statuses, bool by_exec);

/* Has the recorder's thread do that, and waits a limited time for it. Safe in a signal handler. */
bool recorder_finish_before_dying(void);

/* Prints the explanation of an event. False if the command could not. */
bool recorder_explain_event(int event);

/* The report is to say that its figures may be off. */
void recorder_note_lost_record(void);

/* A sentence for the report, which must last. Without a report it goes to the log. Each is said
 * once. */
void recorder_add_notice(const char *notice);
