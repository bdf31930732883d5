/* Finds the files installed with the command, from the command's own place. */
#pragma once

#define LAYOUT_LIBRARY_NAME "libcupool.so"
#define LAYOUT_LIBRARY "lib/" LAYOUT_LIBRARY_NAME
#define LAYOUT_PYTHON "share/cupool/python"

/* The path of an installed file, fit for lists such as LD_PRELOAD and PYTHONPATH. The caller frees
 * it. NULL, after a message, if the file is missing. */
char *layout_find(const char *relative);
