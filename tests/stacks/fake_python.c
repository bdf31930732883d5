/* Just enough of an interpreter to be found, with the version given in FAKE_PYTHON_VERSION. Its
 * code type has a size that no real one has, and its thread state must not be read. */
#include <stdlib.h>

long PyCode_Type[64];

const char *Py_GetVersion(void)
{
    return getenv("FAKE_PYTHON_VERSION");
}

void *PyGILState_GetThisThreadState(void)
{
    return (void *)1;
}

int Py_IsFinalizing(void)
{
    return 0;
}
