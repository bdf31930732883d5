/* pprof's profile.proto. It needs only integers and nested messages, so it is encoded here. */
#include <stdlib.h>
#include <string.h>

#include "tools/report/views/encoding.h"
#include "tools/report/views/formats.h"

/* Field numbers, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE = 1, VALUE_UNIT = 2 };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, THE_MAPPING = 1 };

/* Go's names for a heap profile, so that pprof's -inuse_space and its like apply. */
static const char *const SAMPLE_TYPES[][2] = {
    {"alloc_objects", "count"},     {"alloc_space", "bytes"}, {"inuse_objects", "count"},
    {"inuse_space", "bytes"},       {"peak_space", "bytes"},  {"growth_space", "bytes"},
    {"driver_time", "nanoseconds"},
};

enum { SAMPLE_TYPE_COUNT = sizeof SAMPLE_TYPES / sizeof *SAMPLE_TYPES };

struct message {
    unsigned char *bytes;
    size_t size, capacity;
    bool failed;
};

struct profile {
    struct message message;
    uint64_t string_count;
};

static void put_raw(struct message *message, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    if (message->size + size > message->capacity) {
        size_t capacity = 2 * (message->size + size) + 64;
        unsigned char *grown = realloc(message->bytes, capacity);
        if (!grown) {
            message->failed = true;
            return;
        }
        message->bytes = grown;
        message->capacity = capacity;
    }
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
}

static void put_varint(struct message *message, uint64_t value)
{
    do {
        unsigned char byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);
        put_raw(message, &byte, 1);
    } while (value >>= 7);
}

static void put_integer(struct message *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3 | WIRE_VARINT);
    put_varint(message, value);
}

static void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, size);
    put_raw(message, bytes, size);
}

/* Uses `inner` up. */
static void put_message(struct message *outer, unsigned field, struct message *inner)
{
    put_bytes(outer, field, inner->bytes, inner->size);
    outer->failed |= inner->failed;
    free(inner->bytes);
}

/* Returns the string's index. The table may repeat itself; gzip takes that out. */
static uint64_t add_string(struct profile *profile, const char *text)
{
    put_bytes(&profile->message, PROFILE_STRING, text, strlen(text));
    return profile->string_count++;
}

static void add_sample_type(struct profile *profile, const char *type, const char *unit)
{
    struct message message = {0};
    put_integer(&message, VALUE_TYPE, add_string(profile, type));
    put_integer(&message, VALUE_UNIT, add_string(profile, unit));
    put_message(&profile->message, PROFILE_SAMPLE_TYPE, &message);
}

/* It says that the names are complete, so pprof looks for no binary. */
static void add_mapping(struct profile *profile, const char *program)
{
    struct message mapping = {0};
    put_integer(&mapping, MAPPING_ID, THE_MAPPING);
    put_integer(&mapping, MAPPING_FILE, add_string(profile, program));
    put_integer(&mapping, MAPPING_HAS_FUNCTIONS, true);
    put_message(&profile->message, PROFILE_MAPPING, &mapping);
}

/* Of both its function and its location. 0 is reserved. */
static uint64_t id_of(const struct frame *frame)
{
    return (uint64_t)frame->id + 1;
}

static void add_frame(struct profile *profile, const struct frame *frame)
{
    struct message function = {0}, location = {0}, line = {0};
    put_integer(&function, FUNCTION_ID, id_of(frame));
    put_integer(&function, FUNCTION_NAME, add_string(profile, frame->function));
    put_integer(&function, FUNCTION_FILE, add_string(profile, frame->file));
    put_message(&profile->message, PROFILE_FUNCTION, &function);

    put_integer(&line, LINE_FUNCTION, id_of(frame));
    put_integer(&line, LINE_NUMBER, frame->line);
    put_integer(&location, LOCATION_ID, id_of(frame));
    put_integer(&location, LOCATION_MAPPING, THE_MAPPING);
    put_message(&location, LOCATION_LINE, &line);
    put_message(&profile->message, PROFILE_LOCATION, &location);
}

static void add_label(struct profile *profile, struct message *sample, const char *key,
                      const char *text)
{
    struct message label = {0};
    put_integer(&label, LABEL_KEY, add_string(profile, key));
    put_integer(&label, LABEL_TEXT, add_string(profile, text));
    put_message(sample, SAMPLE_LABEL, &label);
}

static void add_site(struct profile *profile, const struct site *site)
{
    struct message sample = {0};
    if (site->stack.count == 0)
        put_integer(&sample, SAMPLE_LOCATION, id_of(site->stack.where));
    for (size_t i = 0; i < site->stack.count; i++)
        put_integer(&sample, SAMPLE_LOCATION, id_of(site->stack.frames[i]));

    const struct site_figures *figures = &site->figures;
    const uint64_t values[SAMPLE_TYPE_COUNT] = {
        figures->allocs,
        figures->bytes,
        figures->leaked_blocks,
        figures->leaked_bytes,
        figures->at_peak_bytes,
        figures->growth_bytes,
        figures->driver_alloc_ns + figures->driver_free_ns,
    };
    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++)
        put_integer(&sample, SAMPLE_VALUE, values[i]);

    char device[16];
    snprintf(device, sizeof device, "%d", site->device);
    add_label(profile, &sample, "device", site->device < 0 ? "several" : device);
    add_label(profile, &sample, "kind", kind_names[site->kind]);
    add_label(profile, &sample, "verdict", verdict_names[site->verdict]);
    put_message(&profile->message, PROFILE_SAMPLE, &sample);
}

bool write_pprof(const struct report *report, FILE *out)
{
    struct profile profile = {0};
    add_string(&profile, "");
    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++)
        add_sample_type(&profile, SAMPLE_TYPES[i][0], SAMPLE_TYPES[i][1]);
    put_integer(&profile.message, PROFILE_DEFAULT_SAMPLE_TYPE, add_string(&profile, "inuse_space"));
    add_mapping(&profile, report->process_count ? report->processes[0].program : "");
    for (size_t i = 0; i < report->frame_count; i++)
        add_frame(&profile, report->frames[i]);
    for (size_t i = 0; i < report->site_count; i++)
        add_site(&profile, &report->sites[i]);

    size_t size;
    unsigned char *gzip = profile.message.failed
                              ? NULL
                              : gzip_bytes(profile.message.bytes, profile.message.size, &size);
    bool written = gzip && fwrite(gzip, 1, size, out) == size && stream_is_sound(out);
    free(gzip);
    free(profile.message.bytes);
    return written;
}
