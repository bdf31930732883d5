#include "tools/cli/check/recovery.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/format.h"
#include "tools/base/json.h"
#include "tracker/remains.h"

/* In a child, since a stray write of the program's may have damaged them. */
static json_t *capture_of(int records)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int text = memfd_create("capture", MFD_CLOEXEC), status = 1;
    pid_t child = text < 0 ? -1 : fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        _exit(!remains_write_capture(records, text,
                                     (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec));
    }
    if (child > 0)
        waitpid(child, &status, 0);
    FILE *file = status == 0 && lseek(text, 0, SEEK_SET) == 0 ? fdopen(text, "r") : NULL;
    json_t *capture = file ? json_loadf(file, 0, NULL) : NULL;
    if (file)
        fclose(file);
    else if (text >= 0)
        close(text);
    return capture;
}

static json_int_t number_in(const json_t *capture, const char *object, const char *key)
{
    return json_integer_value(json_object_get(json_object_get(capture, object), key));
}

/* Items keep their places, and the earlier ones may have names already. */
static void extend(json_t *list, const json_t *longer)
{
    for (size_t i = json_array_size(list); i < json_array_size(longer); i++)
        json_array_append(list, json_array_get(longer, i));
}

/* The account of the device is of one moment, and that has passed. */
static void drop_last_holdings(json_t *holdings)
{
    for (size_t i = json_array_size(holdings); i-- > 0;)
        if (json_integer_value(json_object_get(json_array_get(holdings, i), "event")) < 0)
            json_array_remove(holdings, i);
}

static void update(json_t *capture, const json_t *latest)
{
    static const char *const extended[] = {"modules", "frames", "stacks"};
    static const char *const replaced[] = {"totals",  "timeline",     "in_use", "sites",
                                           "tensors", "object_sites", "copies"};
    json_int_t reserved = number_in(capture, "totals", "peak_reserved_bytes");
    json_int_t live = number_in(latest, "totals", "peak_live_bytes");
    for (size_t i = 0; i < COUNT_OF(extended); i++)
        extend(json_object_get(capture, extended[i]), json_object_get(latest, extended[i]));
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        json_object_set(capture, replaced[i], json_object_get(latest, replaced[i]));
    json_object_set_new(json_object_get(capture, "totals"), "peak_reserved_bytes",
                        json_integer(reserved > live ? reserved : live));
    json_object_set_new(json_object_get(capture, "process"), "elapsed_us",
                        json_integer(number_in(latest, "process", "elapsed_us")));
    drop_last_holdings(json_object_get(capture, "holdings"));
}

static bool write_capture(FILE *file, const void *capture)
{
    return json_dumpf(capture, file, JSON_COMPACT) == 0;
}

static bool has_reason(const json_t *capture, const char *reason)
{
    const char *given = json_string_value(json_object_get(capture, "reason"));
    return given && strcmp(given, reason) == 0;
}

static bool finish(json_t *capture, int records, struct ending ending, struct failure *failure)
{
    if (has_reason(capture, "_exit")) {
        ending = (struct ending){"_exit", true};
    } else {
        json_t *latest = capture_of(records);
        if (!latest)
            return fail(failure, "its process's last records cannot be read");
        update(capture, latest);
        json_decref(latest);
    }
    object_add(capture, "reason", json_string(ending.reason));
    object_add(capture, "complete", json_boolean(ending.complete));
    return true;
}

bool recover_capture(const char *path, int records, struct ending ending, struct failure *failure)
{
    json_error_t error;
    json_t *capture = json_load_file(path, 0, &error);
    bool good = capture ? has_reason(capture, "exit") ||
                              (finish(capture, records, ending, failure) &&
                               replace_file(path, write_capture, capture, failure))
                        : fail(failure, "%s", error.text);
    json_decref(capture);
    return good;
}
