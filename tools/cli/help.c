#include "tools/cli/help.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { INDENT = 6, WIDTH = 80 };

struct short_text option_flag(const struct option_row *row)
{
    struct short_text flag;
    snprintf(flag.text, sizeof flag.text, "--%s", row->name);
    for (char *c = flag.text; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    return flag;
}

bool option_is_switch(const struct option_row *row)
{
    return row->parse == parse_switch || row->parse == parse_guard;
}

static void print_wrapped(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, " ");
        while (text[length]) {
            size_t longer = length + 1 + strcspn(text + length + 1, " ");
            if (longer > WIDTH - INDENT)
                break;
            length = longer;
        }
        printf("%*s%.*s\n", INDENT, "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

void help_print_options(void)
{
    puts("Options, each a flag or a variable; the flag wins. Defaults are shown.\n");
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const struct option_row *row = &OPTION_TABLE[i];
        struct short_text flag = option_flag(row);
        int used = option_is_switch(row) && strcmp(row->fallback, "off") == 0
                       ? printf("  %s", flag.text)
                       : printf("  %s=%s", flag.text, row->fallback);
        printf("%*s " OPTION_PREFIX "%s\n", used < WIDTH / 2 ? WIDTH / 2 - used : 0, "", row->name);
        print_wrapped(row->help);
    }
    puts("\nSizes are binary, however written: 1073741824, 512M, 512 MiB, 1.5g, 2GB; or 50%.");
}
