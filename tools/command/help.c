/* Prints the option table as flags, wrapped for 80 columns. */
#include "tools/command/help.h"

#include <stdio.h>
#include <string.h>

#include "tools/command/flags.h"

enum { INDENT = 6, WIDTH = 80 };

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
        char name[FLAG_NAME_MAX];
        flag_name(row, name);
        int used =
            flag_is_switch(row) ? printf("  %s", name) : printf("  %s=%s", name, row->fallback);
        printf("%*s " OPTION_PREFIX "%s\n", used < WIDTH / 2 ? WIDTH / 2 - used : 0, "", row->name);
        print_wrapped(row->help);
    }
    puts("\nSizes are binary, however written: 1073741824, 512M, 512 MiB, 1.5g, 2GB; or 50%.");
}
