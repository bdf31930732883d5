#include "shim/options/options.h"
#include "shim/options/values.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define MiB ((uint64_t)1 << 20)

static void sizes_read_as_people_type_them(void **state)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {
        {"1073741824", 1024 * MiB}, {"512M", 512 * MiB},  {"512 MiB", 512 * MiB},
        {"1.5g", 1536 * MiB},       {"2GB", 2048 * MiB},  {"50%", 500},
        {" 12.5 % ", 125},          {".5k", 512},         {"0", 0},
        {"3 bytes\r", 3},           {"None", UINT64_MAX}, {"AUTO", 77},
    };
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct size_option size;
        assert_null(parse_size_or_auto(cases[i].text, &size));
        assert_int_equal(options_bytes(size, 1000, 77), cases[i].bytes);
    }
}

static void bad_sizes_leave_the_field_alone(void **state)
{
    static const char *const cases[] = {"-1", "lots", "1,5G", "1e9",  "12Q",          "101%", "G",
                                        ".",  "1G 1", "0x10", "auto", "99999999999T", "1.2.3"};
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct size_option size = {.bytes = 5};
        assert_non_null(parse_size(cases[i], &size));
        assert_int_equal(size.bytes, 5);
    }
}

static void durations_signals_and_patterns(void **state)
{
    static char path[PATH_MAX];
    uint64_t ns;
    int number;
    (void)state;
    assert_true(!parse_duration("250ms", &ns) && ns == 250000000);
    assert_true(!parse_duration("1.5", &ns) && ns == 1500000000);
    assert_true(!parse_duration("2 min", &ns) && ns == 120000000000);
    assert_true(!parse_duration("off", &ns) && ns == OPTION_NEVER);
    assert_true(!parse_signal("SIGUSR2", &number) && number == SIGUSR2);
    assert_true(!parse_signal("10", &number) && number == SIGUSR1);
    assert_true(parse_signal("KILL", &number) && parse_signal("11", &number));
    assert_true(parse_exit_code("256", &number) && parse_stack_depth("1.5", &number));
    assert_null(parse_path_pattern("%e.%q{JOB}.100%%", path));
    assert_true(parse_path_pattern("a%", path) && parse_path_pattern("%x", path));
    assert_true(parse_path_pattern("%q{JOB", path) && parse_path_pattern("%q{}", path));
    assert_true(!parse_path_pattern("none", path) && !*path);
}

static void keep_last(const char *problem, void *last)
{
    snprintf(last, 256, "%s", problem);
}

static void the_environment_over_the_defaults(void **state)
{
    static struct options options;
    char last[256];
    char *environment[] = {"PATH=/bin",    "CUPOOL_MODE=track",  "CUPOOL_DECAY=soon",
                           "CUPOOL_FILL=", "CUPOOL_MAX=\033[1m", NULL};
    (void)state;
    assert_int_equal(options_read(&options, environment, keep_last, last), 2);
    assert_string_equal(last, "CUPOOL_MAX=?[1m: no such option");
    assert_int_equal(options.mode, MODE_TRACK);
    assert_int_equal(options.decay_ns, 2000000000);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        assert_null(options_set(&options, &OPTION_TABLE[i], OPTION_TABLE[i].fallback));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_as_people_type_them),
        cmocka_unit_test(bad_sizes_leave_the_field_alone),
        cmocka_unit_test(durations_signals_and_patterns),
        cmocka_unit_test(the_environment_over_the_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
