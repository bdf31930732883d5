/* What all copies and fills have in common, whatever their arguments look like. */
#pragma once

#include "tests/sim/queue.h"

enum timing { ASYNCHRONOUS, SYNCHRONOUS };

struct array {
    struct handle handle;
    struct block *block;
    struct shape shape; /* the width in bytes */
    size_t element_size;
};

/* The part of a surface that starts at `origin`, whose width is in bytes. */
struct surface surface_from(struct surface surface, struct shape origin);

/* transfer.c. A surface's `is_pageable` comes in as "may be", and is settled by its address. */
CUresult copy_work(struct copy copy, struct work *work);
CUresult transfer_copy(struct copy copy, CUstream stream, enum timing timing);
CUresult transfer_fill(struct surface to, struct shape shape, uint32_t pattern, CUstream stream);

/* arrays.c */
CUresult array_surface(CUarray array, struct shape origin, struct shape shape,
                       struct surface *surface);
