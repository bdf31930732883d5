#include "shim/cuda/incidents.h"

#include "shim/cuda/devices.h"
#include "shim/cuda/driver.h"
#include "shim/cuda/holdings.h"
#include "shim/cuda/ledger.h"
#include "shim/cuda/survey.h"
#include "shim/cuda/why.h"
#include "shim/output/log.h"
#include "shim/output/recorder.h"

#include <inttypes.h>

#define MAX_MISUSE_MESSAGES 8
#define MAX_EARLY_OUT_OF_MEMORY_MESSAGES 3
#define FIRST_SILENCE (10 * SECOND)

/* Guarded by the ledger's lock. */
static unsigned misuse_messages, out_of_memory_messages;
static uint64_t silent_until, silence = FIRST_SILENCE;

/* A program that probes for the limit fails on purpose and often, and may truly fail later. */
static bool out_of_memory_deserves_message(const struct event *event)
{
    bool new_place = event->count == 1 && out_of_memory_messages < MAX_EARLY_OUT_OF_MEMORY_MESSAGES;
    if (!new_place && event->now < silent_until)
        return false;
    out_of_memory_messages++;
    silent_until = event->now + silence;
    silence *= 2;
    return true;
}

static bool deserves_message(const struct event *event)
{
    if (event->type == EVENT_OUT_OF_MEMORY)
        return out_of_memory_deserves_message(event);
    /* A failed free is seldom the first sign of its cause; the report lists it. */
    if (event->type == EVENT_FAILED_FREE || event->count > 1 ||
        misuse_messages == MAX_MISUSE_MESSAGES)
        return false;
    misuse_messages++;
    return true;
}

/* Returns the event's index if it deserves a message, else -1. */
static int record(struct event *event)
{
    event->now = clock_now();
    ledger_lock();
    int index = events_record(event);
    bool speak = index >= 0 && deserves_message(event);
    ledger_unlock();
    if (index >= 0 && event->type == EVENT_OUT_OF_MEMORY) {
        survey_devices(SURVEY_ALL);
        holdings_note_out_of_memory(index);
        why_look_soon();
    }
    return speak ? index : -1;
}

void incident_in_pool(const char *allocator, struct stack *stack, uint64_t bytes, int device)
{
    struct event event = {.type = EVENT_OUT_OF_MEMORY,
                          .call = allocator,
                          .error = "OutOfMemoryError",
                          .stack = stack,
                          .bytes = bytes,
                          .device = device};
    if (device < 0 || device >= MAX_DEVICES)
        return;
    if (driver_current_device() == device)
        device_sample(device);
    ledger_lock();
    event.memory = device_memory(device, HEAP_DEVICE);
    ledger_unlock();
    if (record(&event) >= 0)
        recorder_save(NULL, "event");
}

static void announce(struct event event)
{
    int index = record(&event);
    if (index < 0)
        return;
    if (*settings.options.log && !(settings.tracking && recorder_explain_event(index)))
        log_line("%s %s%s (%s; address 0x%" PRIx64 ", %" PRIu64 " bytes)", event.call,
                 *event.error ? "failed with " : "found a stray write", event.error,
                 event_names[event.type], event.address, event.bytes);
    if (settings.tracking) /* the program may not survive this error */
        recorder_save(NULL, "event");
}

void incident_report(const struct call *call, CUresult error, struct event event)
{
    event.call = call->name;
    event.error = driver_error_name(error);
    announce(event);
}

void incident_of_guard(const char *call_name, struct event event)
{
    event.call = call_name;
    event.error = "";
    announce(event);
}
