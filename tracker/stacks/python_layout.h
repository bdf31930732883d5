/* Where one version and build of CPython keeps what a stack needs, on 64-bit Linux. Members are
 * byte offsets unless they say otherwise. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tracker/stacks/line_table.h"

enum { ABSENT = -1 };

struct python_layout {
    int minor; /* of 3.x */
    bool free_threaded;
    enum line_encoding line_encoding;

    int object_type, object_size, type_basic_size;
    int bytes_data;
    int text_length, text_hash, text_state;
    int text_kind_bit, text_compact_bit, text_ascii_bit; /* bit numbers in the state */
    int text_ascii_data, text_compact_data, text_data_pointer;

    int thread_c_frame; /* 3.11 and 3.12 keep the current frame in this, not in the thread */
    int current_frame;

    int frame_previous, frame_code;
    int frame_code_tags;        /* mask of the bits in that pointer that are no part of it */
    int frame_instruction;      /* a pointer; or, where code_bytecode is ABSENT, an int ... */
    int frame_instruction_unit; /* ... that counts in this many bytes */
    int frame_is_entry;         /* 3.11 */
    int frame_owner;            /* from 3.11 */
    int owner_generator;        /* a value of the owner */
    int owner_first_hidden;     /* from 3.12: owners from this value up mark a call of the loop */
    int frame_bytecode_copy;    /* free-threaded, from 3.14: an index into code_bytecode_copies */

    int code_basic_size; /* a size, compared with the running interpreter's */
    int code_name, code_file, code_first_line, code_line_table;
    int code_bytecode, code_first_traceable; /* from 3.11 */
    int code_version;                        /* from 3.12 */
    int code_bytecode_copies, copies_entries;
};
