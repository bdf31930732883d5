/* Symbols as people say them. */
#pragma once

struct arena;

/* The qualified name alone: no parameters, template arguments, ABI namespaces or clone suffixes.
 * A long Thrust symbol becomes "thrust::detail::vector_base::allocate". Interned. */
const char *short_function_name(struct arena *arena, const char *symbol);
