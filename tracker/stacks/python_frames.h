/* The calling thread's Python frames: those that sys._getframe would give. */
#pragma once

#include "tracker/stacks/python_interpreter.h"
#include "tracker/stacks/records.h"

/* One thread's buffers and cache; NULL until it first has Python frames. */
struct python_reader;

void python_reader_free(struct python_reader *reader);

bool python_frames_read(const struct python_interpreter *python, struct python_reader **reader,
                        unsigned depth, struct frame_list *frames);

/* Sets `frames`, which last until the next call. False if one could not be recorded. */
static inline bool python_frames(struct python_reader **reader, unsigned depth,
                                 struct frame_list *frames)
{
    const struct python_interpreter *python = python_interpreter();
    *frames = (struct frame_list){0};
    return !python || python_frames_read(python, reader, depth, frames);
}
