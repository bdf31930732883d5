/* The little of CPython's stable interface that the library calls. It is looked up, never linked.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct python_object python_object;

struct python_method {
    const char *name;
    python_object *(*function)(python_object *self, python_object *const *values, ssize_t unnamed,
                               python_object *names);
    int flags;
    const char *help;
};

#define PYTHON_FAST_KEYWORDS 0x82 /* METH_FASTCALL | METH_KEYWORDS */

struct python {
    int (*Py_IsInitialized)(void);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int state);
    python_object *(*PyRun_StringFlags)(const char *code, int start, python_object *globals,
                                        python_object *locals, void *flags);
    python_object *(*PyDict_New)(void);
    ssize_t (*PyTuple_Size)(python_object *tuple);
    python_object *(*PyTuple_GetItem)(python_object *tuple, ssize_t index);
    int (*PyDict_SetItemString)(python_object *dict, const char *key, python_object *value);
    python_object *(*PyUnicode_DecodeFSDefault)(const char *text);
    python_object *(*PyUnicode_InternFromString)(const char *text);
    unsigned long long (*PyLong_AsUnsignedLongLongMask)(python_object *number);
    python_object *(*PyBool_FromLong)(long truth);
    python_object *(*PyCFunction_NewEx)(struct python_method *method, python_object *self,
                                        python_object *module);
    void (*PyErr_Clear)(void);
    void (*Py_DecRef)(python_object *object);
};

/* False if the process has no interpreter. */
bool python_bind(struct python *python, void *(*find)(const char *name));

/* Takes the GIL, and runs statements among fresh globals that hold one path. False if they raised;
 * an interpreter that is not running is no failure. */
bool python_run(const struct python *python, const char *code, const char *name, const char *path);
