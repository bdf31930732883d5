/* Managed memory, which is only tracked. */
#include "shim/cuda/kind.h"

const struct kind managed_kind = {0};
