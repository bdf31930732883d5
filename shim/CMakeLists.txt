add_library(cupool_options STATIC options/options.c options/values.c)
add_library(cupool_pool STATIC pool/pool.c pool/shelf.c pool/check.c)
set_target_properties(cupool_options cupool_pool PROPERTIES C_VISIBILITY_PRESET hidden)
