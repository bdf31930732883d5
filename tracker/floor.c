#include "tracker/floor.h"
#include "tracker/store.h"

#include <string.h>

static uint64_t top_of(const struct floor_step *steps, unsigned count)
{
    return count ? steps[count - 1].level : 0;
}

static void raise_to(uint64_t *highest, uint64_t value)
{
    if (value > *highest)
        *highest = value;
}

static bool grow(struct floor *floor)
{
    unsigned capacity = floor->capacity ? 2U * floor->capacity : 1;
    struct floor_step *steps =
        capacity <= MAX_FLOOR_STEPS ? store_take(2 * sizeof *steps * capacity) : NULL;
    if (!steps)
        return false;
    for (unsigned i = 0; i < floor->capacity; i++) {
        steps[i] = floor->steps[i];
        steps[capacity + i] = floor->steps[floor->capacity + i];
    }
    floor->steps = steps;
    floor->capacity = (uint8_t)capacity;
    return true;
}

/* The step that adds least to the shape goes into the next. The first stays, for when it began. */
static void merge_a_step(struct floor *floor)
{
    struct floor_step *steps = floor->steps;
    unsigned chosen = 1;
    for (unsigned i = 2; i + 1 < floor->count; i++)
        if (steps[i + 1].work - steps[i - 1].work < steps[chosen + 1].work - steps[chosen - 1].work)
            chosen = i;
    steps[chosen + 1].rises += steps[chosen].rises;
    memmove(steps + chosen, steps + chosen + 1, (--floor->count - chosen) * sizeof *steps);
}

static void rise(struct floor *floor, uint64_t level)
{
    if (floor->count == floor->capacity && !grow(floor)) {
        if (floor->count < 3)
            return;
        merge_a_step(floor);
    }
    floor->steps[floor->count++] =
        (struct floor_step){floor->changed_at, floor->changed_ns / 1000, level, 1};
    floor->falling = false;
    raise_to(&floor->figures.high, level);
}

/* Bytes times the work for which they had been held by `until`. */
static double weight_of(const struct floor_step *steps, unsigned count, uint64_t until)
{
    double weight = 0;
    for (unsigned i = 0; i < count; i++)
        weight +=
            (double)(steps[i].level - top_of(steps, i)) * ((double)until - (double)steps[i].work);
    return weight;
}

/* A program frees what it leaked as it ends, and may do a little work after that. So the floor is
 * put aside as it starts to fall, unless what lies there weighs far more. */
static void begin_fall(struct floor *floor)
{
    struct floor_figures *figures = &floor->figures;
    struct floor_step *fallen = floor->steps + floor->capacity;
    floor->falling = true;
    if (weight_of(floor->steps, floor->count, floor->changed_at) <
        weight_of(fallen, floor->fallen_count, figures->fell_at) / 2)
        return;
    memcpy(fallen, floor->steps, floor->count * sizeof *fallen);
    floor->fallen_count = floor->count;
    figures->fell_at = floor->changed_at;
    figures->earlier_fall = figures->fall;
    figures->earlier_hold = figures->hold;
}

/* A merged step is dated by its last rise, so the part of it that stays is dated in proportion. */
static void cut_down(struct floor_step *step, const struct floor_step *below, uint64_t level)
{
    if (below && step->rises > 1 && step->work > below->work) {
        double share = (double)(level - below->level) / (double)(step->level - below->level);
        step->work = below->work + (uint64_t)(share * ((double)step->work - (double)below->work));
        step->rises = 1 + (uint64_t)(share * (double)(step->rises - 1));
    }
    step->level = level;
}

static void fall(struct floor *floor, uint64_t level)
{
    if (!floor->falling)
        begin_fall(floor);
    while (floor->count > 1 && floor->steps[floor->count - 2].level > level)
        floor->count--;
    struct floor_step *step = &floor->steps[floor->count - 1];
    uint64_t below = top_of(floor->steps, floor->count - 1U);
    cut_down(step, below ? step - 1 : NULL, level);
    if (floor->changed_at > step->work)
        raise_to(&floor->figures.hold, floor->changed_at - step->work);
    raise_to(&floor->figures.fall, floor->figures.high - level);
    floor->count -= level == below;
}

__attribute__((noinline)) void floor_settle(struct floor *floor, uint64_t level)
{
    if (level > top_of(floor->steps, floor->count))
        rise(floor, level);
    else if (level < top_of(floor->steps, floor->count))
        fall(floor, level);
}

struct floor floor_copy(const struct floor *floor, struct floor_step room[2 * MAX_FLOOR_STEPS])
{
    struct floor copy = *floor;
    copy.steps = room;
    copy.capacity = MAX_FLOOR_STEPS;
    for (unsigned i = 0; i < floor->count; i++)
        room[i] = floor->steps[i];
    for (unsigned i = 0; i < floor->fallen_count; i++)
        room[MAX_FLOOR_STEPS + i] = floor->steps[floor->capacity + i];
    return copy;
}
