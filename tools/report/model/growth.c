#include "tools/report/model/growth.h"

#include "shim/options/options.h"
#include "tools/report/model/highs.h"

#include <stdlib.h>

enum { MIN_RISES = 5, MAX_STARTS = 256, MAX_PILE_UPS = 20 };
static const double LATE_SHARE = 0.3;    /* of a climb's bytes, in its later half; even is 0.5 */
static const double LONGEST_REST = 0.25; /* at the top, as a share of the climb's work */
static const double REST_IN_GAPS = 3;    /* or else in its mean gaps between rises */
static const double NOISE_MARGIN = 2;

/* One step of a site's floor, as an addition to its line's. */
struct addition {
    double work, us, bytes, rises;
    size_t site;
};

struct line {
    size_t *sites, site_count;
    struct addition *additions;
    size_t count;
    double noise_bytes, noise_work; /* how much it may yet lose, and after how long */
};

struct judge {
    const struct capture *capture;
    struct site *sites;
    double work, min_growth;
    double passing_bytes[64]; /* of blocks that outgrew themselves 2^i times or more, and left no
                                 floor */
};

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double least_growth(const struct process *process)
{
    struct options *options = must_have(malloc(sizeof *options));
    const char *given = process_setting(process, "MIN_GROWTH");
    options_set_defaults(options);
    if (given)
        parse_size(given, &options->min_growth);
    uint64_t bytes = options_bytes(
        options->min_growth, process->device_count ? process->devices->memory.total_bytes : 0, 0);
    free(options);
    return (double)bytes;
}

/* A site's floor as it stood when the work ended, and what the site had lost until then. */
struct standing {
    struct floor_steps steps;
    double fall, hold;
};

/* A fall unlike any before it, just before the work ended, is the program's cleaning up. */
static struct standing standing_of(const struct judge *judge, size_t site, double began)
{
    const struct captured_floor *floor = &judge->capture->sites[site].floor;
    const struct floor_figures *figures = &floor->figures;
    double fell_at = (double)figures->fell_at;
    bool unlike = (double)figures->fall > NOISE_MARGIN * (double)figures->earlier_fall ||
                  (double)figures->hold > NOISE_MARGIN * (double)figures->earlier_hold;
    if (unlike && floor->fallen.count && judge->work - fell_at <= (fell_at - began) / 2)
        return (struct standing){floor->fallen, (double)figures->earlier_fall,
                                 (double)figures->earlier_hold};
    return (struct standing){floor->steps, (double)figures->fall, (double)figures->hold};
}

static void add_steps(const struct judge *judge, struct line *line, size_t site,
                      struct floor_steps steps)
{
    for (const struct floor_step *step = steps.items; step < steps.items + steps.count; step++)
        *APPEND(judge->capture->arena, line->additions, line->count) =
            (struct addition){(double)step->work, (double)step->us,
                              (double)(step->level - (step > steps.items ? step[-1].level : 0)),
                              (double)step->rises, site};
}

/* A floor always rises towards the present, by whatever has not been freed yet. So as much of its
 * top is left out as the line has lost before, after holding it about as long. */
static void drop_noise(const struct judge *judge, struct line *line)
{
    for (double dropped = 0; line->count; line->count--) {
        const struct addition *top = &line->additions[line->count - 1];
        if (judge->work - top->work > line->noise_work ||
            (dropped += top->bytes) > line->noise_bytes)
            break;
    }
}

static int compare_additions(const void *left, const void *right)
{
    const struct addition *a = left, *b = right;
    return (a->work > b->work) - (a->work < b->work);
}

static unsigned log_2(uint64_t number)
{
    return 63 - (unsigned)__builtin_clzll(number | 1);
}

static uint64_t rises_in(struct floor_steps steps)
{
    uint64_t rises = 0;
    for (size_t i = 0; i < steps.count; i++)
        rises += steps.items[i].rises;
    return rises;
}

static void count_passing_blocks(struct judge *judge)
{
    for (size_t i = 0; i < judge->capture->site_count; i++) {
        const struct captured_floor *floor = &judge->capture->sites[i].floor;
        if (floor->figures.size_records >= MIN_RISES && rises_in(floor->steps) < MIN_RISES &&
            rises_in(floor->fallen) < MIN_RISES)
            for (unsigned power = 0; power <= log_2(floor->figures.size_records); power++)
                judge->passing_bytes[power] += (double)floor->figures.largest;
    }
}

/* A result that is kept until the next replaces it gets larger with the batch, as a list that is
 * copied at each step does. But then the work's passing blocks get larger too, and outweigh it. */
static bool follows_the_work(const struct judge *judge, size_t site)
{
    const struct floor_figures *figures = &judge->capture->sites[site].floor.figures;
    return figures->size_records >= MIN_RISES && figures->high / MIN_RISES < figures->largest &&
           judge->passing_bytes[log_2(figures->size_records / 2)] >
               NOISE_MARGIN * (double)figures->largest;
}

static void gather(const struct judge *judge, struct line *line)
{
    double began = judge->work;
    for (size_t i = 0; i < line->site_count; i++) {
        const struct captured_floor *floor = &judge->capture->sites[line->sites[i]].floor;
        const struct floor_steps *steps = floor->fallen.count ? &floor->fallen : &floor->steps;
        if (steps->count && (double)steps->items->work < began)
            began = (double)steps->items->work;
    }
    for (size_t i = 0; i < line->site_count; i++) {
        struct standing standing = standing_of(judge, line->sites[i], began);
        if (follows_the_work(judge, line->sites[i]))
            continue;
        add_steps(judge, line, line->sites[i], standing.steps);
        line->noise_bytes += NOISE_MARGIN * standing.fall;
        line->noise_work = larger(line->noise_work, NOISE_MARGIN * standing.hold);
    }
    if (line->count)
        qsort(line->additions, line->count, sizeof *line->additions, compare_additions);
    drop_noise(judge, line);
}

struct climb {
    size_t first; /* of the line's additions */
    double bytes, rises, middle;
};

/* The climb from that addition to the line's last; no rises if it levels off, or has ended. */
static struct climb climb_from(const struct judge *judge, const struct line *line, size_t first)
{
    const struct addition *start = &line->additions[first],
                          *last = &line->additions[line->count - 1];
    double span = last->work - start->work, late_bytes = 0, rises_here = 0;
    struct climb climb = {first, 0, 0, start->work + span / 2};
    for (const struct addition *each = start; each <= last; each++) {
        /* Of a merged first step, only its last rise is in the climb. */
        double share = each->work == start->work ? 1 / larger(each->rises, 1) : 1;
        rises_here = each > start && each->work == each[-1].work ? rises_here : 0;
        climb.rises += larger(each->rises * share - rises_here, 0);
        rises_here = larger(rises_here, each->rises * share);
        climb.bytes += each->bytes * share;
        late_bytes += each->work > climb.middle ? each->bytes : 0;
    }
    double hidden = line->noise_bytes * span / larger(climb.bytes, 1); /* by drop_noise */
    double rest =
        judge->work - last->work - (hidden < line->noise_work ? hidden : line->noise_work);
    bool goes_on =
        rest <= larger(LONGEST_REST * span, REST_IN_GAPS * span / larger(climb.rises - 1, 1));
    return goes_on && late_bytes >= LATE_SHARE * climb.bytes ? climb : (struct climb){0};
}

/* The longest, which leaves out the set-up that a line may have done first. */
static struct climb find_climb(const struct judge *judge, const struct line *line)
{
    for (size_t first = 0; first < line->count; first += 1 + line->count / MAX_STARTS) {
        struct climb climb = climb_from(judge, line, first);
        if (climb.rises >= MIN_RISES)
            return climb;
    }
    return (struct climb){0};
}

static uint64_t whole(double number)
{
    return number > 0 && number < 0x1p63 ? (uint64_t)(number + 0.5) : 0;
}

/* Where some stacks rise again and again, one that stopped early was setting up. */
static void mark_sites(const struct judge *judge, const struct line *line, struct climb climb)
{
    const struct addition *first = &line->additions[climb.first],
                          *end = line->additions + line->count;
    double late_rises = 0, late_sites = 0, minutes = (end[-1].us - first->us) / 60e6;
    for (const struct addition *each = first; each < end; each++) {
        struct site *site = &judge->sites[each->site];
        late_sites += each->work > climb.middle && !site->growing;
        late_rises += each->work > climb.middle ? each->rises : 0;
        site->growing |= each->work > climb.middle;
    }
    for (const struct addition *each = first; each < end; each++) {
        struct site *site = &judge->sites[each->site];
        const struct floor_figures *floor = &judge->capture->sites[each->site].floor.figures;
        if (!(site->growing |= late_rises < 2 * late_sites))
            continue;
        site->figures.growth_bytes = floor->last_level;
        site->freed_at_exit =
            floor->freed_at_exit && site->figures.leaked_bytes < floor->last_level;
        if (each->work > first->work) {
            site->figures.growth_per_minute += minutes > 0 ? whole(each->bytes / minutes) : 0;
            site->figures.growth_per_step += whole(each->bytes / (climb.rises - 1));
        }
    }
}

/* A climb that takes up a good part of the run, is dropped, and comes again. */
static void mark_pile_up(const struct judge *judge, const struct line *line)
{
    double total = 0;
    for (size_t i = 0; i < line->site_count; i++) {
        const struct captured_floor *floor = &judge->capture->sites[line->sites[i]].floor;
        const struct floor_figures *figures = &floor->figures;
        bool again = figures->earlier_fall >= figures->fall / 2 || floor->steps.count >= MIN_RISES;
        if (again && floor->fallen.count >= MIN_RISES &&
            figures->fall >= figures->high - figures->high / 4 &&
            (double)figures->hold * MAX_PILE_UPS >= judge->work)
            total += (double)(judge->sites[line->sites[i]].figures.pile_up_bytes = figures->high);
    }
    for (size_t i = 0; i < line->site_count && total < judge->min_growth; i++)
        judge->sites[line->sites[i]].figures.pile_up_bytes = 0;
}

static void demote(struct site *site)
{
    site->figures.slight_growth_bytes = site->figures.growth_bytes;
    site->figures.growth_bytes = site->figures.growth_steps = 0;
    site->figures.growth_per_minute = site->figures.growth_per_step = 0;
    site->growing = site->freed_at_exit = false;
}

/* Returns whether it grew by `least` or more. */
static bool judge_line(const struct judge *judge, struct line *line, double least)
{
    gather(judge, line);
    struct climb climb = find_climb(judge, line);
    if (climb.rises)
        mark_sites(judge, line, climb);
    for (size_t i = 0; i < line->site_count; i++) {
        struct site *site = &judge->sites[line->sites[i]];
        const struct captured_site *captured = &judge->capture->sites[line->sites[i]];
        site->figures.growth_steps =
            site->growing ? (captured->rise.count ? captured->rise.count : 1) : 0;
        if (climb.bytes < least)
            demote(site);
    }
    return climb.rises && climb.bytes >= least;
}

/* A climb with no work in it, and little after it, could be loading or a leak. */
static void mark_loading(const struct judge *judge, const struct line *line)
{
    double calls = (double)judge->capture->process.totals.calls;
    for (size_t i = 0; i < line->site_count; i++) {
        const struct captured_site *captured = &judge->capture->sites[line->sites[i]];
        const struct rise *rise = &captured->rise;
        struct site_figures *figures = &judge->sites[line->sites[i]].figures;
        uint64_t high = rise->highs.count ? rise->highs.items[rise->highs.count - 1] : 0;
        double span = (double)rise->last_call - (double)rise->first_call;
        if (rise->count >= MIN_RISES && (double)high >= judge->min_growth &&
            calls - (double)rise->last_call <= LONGEST_REST * span && !figures->pile_up_bytes &&
            !figures->slight_growth_bytes && rises_in(captured->floor.steps) < MIN_RISES)
            figures->loading_bytes = high;
    }
}

static void judge_blocks(const struct judge *judge, struct line *line)
{
    if (judge_line(judge, line, judge->min_growth))
        return;
    mark_pile_up(judge, line);
    mark_loading(judge, line);
}

/* A library keeps pools of objects, and loads code as it goes, so it is allowed far more. Those
 * that went with their contexts count only as far as they were there at once. */
static void judge_objects(const struct judge *judge, struct line *line)
{
#define LIMITS(id, name, growing, left) {growing, left},
    static const struct {
        double growing, left;
    } limits[] = {OBJECT_TYPES(LIMITS)};
    const double library_factor = 25;
    const struct site *first = &judge->sites[*line->sites];
    bool lenient = first->stack.holder && first->object != OBJECT_CONTEXT;
    double left = 0;
    judge_line(judge, line, limits[first->object].growing * (lenient ? library_factor : 1));
    for (size_t i = 0; i < line->site_count; i++) {
        const struct site_figures *figures = &judge->sites[line->sites[i]].figures;
        left += (double)(figures->leaked_blocks < figures->peak_bytes ? figures->leaked_blocks
                                                                      : figures->peak_bytes);
    }
    for (size_t i = 0; i < line->site_count && !lenient && left >= limits[first->object].left; i++)
        judge->sites[line->sites[i]].verdict = VERDICT_LEAKED;
}

static void judge_by_rise(const struct judge *judge, const struct rise *rise, struct site *site)
{
    if (!(site->growing = highs_keep_coming(rise, &judge->capture->process)))
        return;
    site->figures.growth_bytes = rise->highs.items[rise->highs.count - 1];
    site->figures.growth_steps = rise->count;
    /* A teardown ends a rise too, but frees nothing. */
    site->freed_at_exit =
        rise->freed_at_exit && site->figures.leaked_bytes < site->figures.growth_bytes;
    if ((double)site->figures.growth_bytes < judge->min_growth)
        demote(site);
}

void judge_growth(const struct capture *capture, struct site *sites)
{
    struct judge judge = {
        capture, sites, (double)capture->work, least_growth(&capture->process), {0}};
    count_passing_blocks(&judge);
    struct table *index = NULL;
    struct line **lines = NULL;
    size_t line_count = 0;
    for (size_t i = 0; i < capture->site_count; i++) {
        struct site *site = &sites[i];
        const struct frame *where = site->stack.where;
        if (!where || site_stands_behind_tensors(site))
            continue;
        if (!capture->has_floors) {
            judge_by_rise(&judge, &capture->sites[i].rise, site);
            continue;
        }
        /* In a stripped binary `where` may lie inside cudart, and be the same for every site. */
        const uintptr_t key[] = {where->named ? (uintptr_t)where : (uintptr_t)site->stack.frames,
                                 (uintptr_t)site->pool,
                                 (uintptr_t)site->stack.holder,
                                 site->kind,
                                 (uintptr_t)site->object,
                                 site->object == NO_OBJECT ? 0 : (uintptr_t)site->device};
        void **slot = table_slot(capture->arena, &index, key, sizeof key);
        if (!*slot)
            *APPEND(capture->arena, lines, line_count) = *slot =
                arena_array(capture->arena, 1, sizeof(struct line));
        struct line *line = *slot;
        *APPEND(capture->arena, line->sites, line->site_count) = i;
    }
    for (size_t i = 0; i < line_count; i++)
        if (sites[*lines[i]->sites].object == NO_OBJECT)
            judge_blocks(&judge, lines[i]);
        else
            judge_objects(&judge, lines[i]);
}
