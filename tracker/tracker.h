/* Counts and histograms for each callsite. The tracker has no lock of its own: the caller
 * serialises everything here. Times are nanoseconds into the run. */
#pragma once

#include "tracker/sites.h"
#include "tracker/sources.h"

/* One allocation or free. */
struct tracker_call {
    struct stack *stack;
    uint64_t address, bytes;
    uint64_t now;
    uint64_t driver_ns;  /* 0 if the call did not reach the driver */
    uint64_t idle_bytes; /* the source's, afterwards */
    bool for_tensors;    /* a pool whose tensors are tracked is growing */
};

enum cache_outcome { CACHE_HIT, CACHE_MISS, CACHE_BYPASSED };

void tracker_allocated(struct tracker_entry *entry, const struct tracker_call *call,
                       struct site_key key, enum cache_outcome outcome);
void tracker_freed(const struct tracker_entry *entry, const struct tracker_call *call);
/* The block went away with its context. */
void tracker_reclaimed(const struct tracker_entry *entry, const struct tracker_call *call);
/* For a site of OBJECT_SOURCE. */
void tracker_object_made(struct tracker_entry *entry, const struct tracker_call *call,
                         struct site_key key);
void tracker_object_ended(const struct tracker_entry *entry, uint64_t now, bool reclaimed);
/* A large pageable copy, which took `driver_ns`. */
void tracker_copied(const struct tracker_call *call, bool staged);

/* Idle memory went back to the driver. */
void tracker_idle_changed(unsigned source, uint64_t now, uint64_t idle_bytes);
/* From now on a free is the doing of the process's exit. */
void tracker_exiting(void);

/* A block of that source lies in one of the site's. */
void tracker_note_carving(struct site *site, unsigned source);

/* Whether some site's growth has doubled since the last look at what keeps the memory. These two
 * need no serialising. */
bool tracker_growth_has_doubled(void);
void tracker_note_look(void);

/* NULL if each source's sites add up to its totals; else the broken invariant. */
const char *tracker_check(void);
