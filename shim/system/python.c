#include "shim/system/python.h"

#include <stddef.h>

#define FILE_INPUT 257

bool python_bind(struct python *python, void *(*find)(const char *name))
{
#define BIND(name) (python->name = find(#name))
    return BIND(Py_IsInitialized) && BIND(PyGILState_Ensure) && BIND(PyGILState_Release) &&
           BIND(PyRun_StringFlags) && BIND(PyDict_New) && BIND(PyTuple_Size) &&
           BIND(PyTuple_GetItem) && BIND(PyDict_SetItemString) && BIND(PyUnicode_DecodeFSDefault) &&
           BIND(PyUnicode_InternFromString) && BIND(PyLong_AsUnsignedLongLongMask) &&
           BIND(PyBool_FromLong) && BIND(PyCFunction_NewEx) && BIND(PyErr_Clear) && BIND(Py_DecRef);
}

bool python_run(const struct python *python, const char *code, const char *name, const char *path)
{
    if (!python->Py_IsInitialized())
        return true;
    int state = python->PyGILState_Ensure();
    python_object *globals = python->PyDict_New(), *value = python->PyUnicode_DecodeFSDefault(path);
    python_object *result =
        globals && value && python->PyDict_SetItemString(globals, name, value) == 0
            ? python->PyRun_StringFlags(code, FILE_INPUT, globals, globals, NULL)
            : NULL;
    if (!result)
        python->PyErr_Clear();
    python->Py_DecRef(result);
    python->Py_DecRef(value);
    python->Py_DecRef(globals);
    python->PyGILState_Release(state);
    return result != NULL;
}
