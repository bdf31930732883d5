/* Prints the members of `struct python_layout` for the CPython whose headers it is compiled with.
 * All that differs between versions is in this file. Run by generate.py. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <stddef.h>
#include <stdio.h>

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#include <internal/pycore_stackref.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif

static void number(const char *member, size_t value)
{
    printf("%s %zu\n", member, value);
}

static void word(const char *member, const char *value)
{
    printf("%s %s\n", member, value);
}

static void state_bit(const char *member, const PyASCIIObject *text)
{
    unsigned state;
    memcpy(&state, &text->state, sizeof state);
    number(member, (size_t)__builtin_ctz(state));
}

static void print_objects(void)
{
    number("object_type", offsetof(PyObject, ob_type));
    number("object_size", offsetof(PyVarObject, ob_size));
    number("type_basic_size", offsetof(PyTypeObject, tp_basicsize));
    number("bytes_data", offsetof(PyBytesObject, ob_sval));
    number("text_length", offsetof(PyASCIIObject, length));
    number("text_hash", offsetof(PyASCIIObject, hash));
    number("text_state", offsetof(PyASCIIObject, state));
    static const PyASCIIObject kind = {.state.kind = 1}, compact = {.state.compact = 1},
                               ascii = {.state.ascii = 1};
    state_bit("text_kind_bit", &kind);
    state_bit("text_compact_bit", &compact);
    state_bit("text_ascii_bit", &ascii);
    number("text_ascii_data", sizeof(PyASCIIObject));
    number("text_compact_data", sizeof(PyCompactUnicodeObject));
    number("text_data_pointer", offsetof(PyUnicodeObject, data));
}

static void print_frames(void)
{
#if PY_MINOR_VERSION <= 10
    number("current_frame", offsetof(PyThreadState, frame));
    number("frame_previous", offsetof(PyFrameObject, f_back));
    number("frame_code", offsetof(PyFrameObject, f_code));
    number("frame_instruction", offsetof(PyFrameObject, f_lasti));
    number("frame_instruction_unit", PY_MINOR_VERSION == 9 ? 1 : sizeof(_Py_CODEUNIT));
#else
    number("frame_previous", offsetof(_PyInterpreterFrame, previous));
    number("frame_owner", offsetof(_PyInterpreterFrame, owner));
    number("owner_generator", FRAME_OWNED_BY_GENERATOR);
#endif

#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    number("thread_c_frame", offsetof(PyThreadState, cframe));
    number("current_frame", offsetof(_PyCFrame, current_frame));
    number("frame_code", offsetof(_PyInterpreterFrame, f_code));
    number("frame_instruction", offsetof(_PyInterpreterFrame, prev_instr));
#elif PY_MINOR_VERSION >= 13
    number("current_frame", offsetof(PyThreadState, current_frame));
    number("frame_code", offsetof(_PyInterpreterFrame, f_executable));
    number("frame_instruction", offsetof(_PyInterpreterFrame, instr_ptr));
#endif

#if PY_MINOR_VERSION == 11
    number("frame_is_entry", offsetof(_PyInterpreterFrame, is_entry));
#elif PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
    number("owner_first_hidden", FRAME_OWNED_BY_CSTACK);
#elif PY_MINOR_VERSION >= 14
    number("owner_first_hidden", FRAME_OWNED_BY_INTERPRETER);
#endif

#if PY_MINOR_VERSION >= 14
    number("frame_code_tags", Py_TAG_BITS);
#else
    number("frame_code_tags", 0);
#endif
}

static void print_code(void)
{
    number("code_name", offsetof(PyCodeObject, co_name));
    number("code_file", offsetof(PyCodeObject, co_filename));
    number("code_first_line", offsetof(PyCodeObject, co_firstlineno));
#if PY_MINOR_VERSION == 9
    word("line_encoding", "LINES_LNOTAB");
    number("code_line_table", offsetof(PyCodeObject, co_lnotab));
#else
    word("line_encoding", PY_MINOR_VERSION == 10 ? "LINES_RANGES" : "LINES_LOCATIONS");
    number("code_line_table", offsetof(PyCodeObject, co_linetable));
#endif

#if PY_MINOR_VERSION <= 10
    number("code_basic_size", sizeof(PyCodeObject));
#else
    number("code_basic_size", offsetof(PyCodeObject, co_code_adaptive));
    number("code_bytecode", offsetof(PyCodeObject, co_code_adaptive));
    number("code_first_traceable", offsetof(PyCodeObject, _co_firsttraceable));
#endif

#if PY_MINOR_VERSION >= 12
    number("code_version", offsetof(PyCodeObject, co_version));
#endif

#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    number("frame_bytecode_copy", offsetof(_PyInterpreterFrame, tlbc_index));
    number("code_bytecode_copies", offsetof(PyCodeObject, co_tlbc));
    number("copies_entries", offsetof(_PyCodeArray, entries));
#endif
}

int main(void)
{
    number("minor", PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
    word("free_threaded", "true");
#else
    word("free_threaded", "false");
#endif
    print_objects();
    print_frames();
    print_code();
    return 0;
}
