/* Stream-ordered memory, which has the driver's own pool and is only tracked. */
#include "shim/cuda/kind.h"

const struct kind async_kind = {0};
