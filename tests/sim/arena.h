/* Device memory below the level of blocks: addresses, the data behind them, and the arenas that
 * take both from a device in steps of 2 MiB. */
#pragma once

#include "tests/sim/call.h"
#include "tests/sim/heap.h"

#define GRANULE (2 * MiB)
#define BLOCK_ALIGNMENT 512

/* Data is kept apart from its device address, which the host cannot read, as on a GPU. */
struct storage {
    char *bytes; /* mapped on first use */
    size_t size;
    int fd; /* once it is shared; else -1 */
};

struct segment {
    struct arena *arena;
    struct extent *addresses;
    struct extent *vacant; /* all of it, while a keeping arena holds it empty */
    bool is_carved;        /* or else it is one block's alone */
    struct storage storage;
    struct segment *prev, *next;
};

struct arena {
    CUdevice device;
    bool keeps; /* a stream-ordered pool: carves any size, and holds empty segments */
    size_t reserved, used;
    struct segment *vacant;
    struct heap heap;
};

/* storage.c */
char *storage_bytes(struct storage *storage);
/* Moves the data into a file that other processes can map. */
CUresult storage_share(struct storage *storage);
void storage_release(struct storage *storage);
/* A multiple of GRANULE; NULL if there is none that long. */
struct extent *addresses_take(size_t size);
void addresses_give(struct extent *addresses);
bool is_device_address(CUdeviceptr address);

/* arena.c. The `span` of an extent from an arena is its segment. */
void arena_init(struct arena *arena, CUdevice device, bool keeps);
CUresult arena_take(struct arena *arena, size_t size, struct extent **extent);
void arena_give(struct extent *extent);
void arena_trim(struct arena *arena, size_t keep);
