/* A build tool: copies the man page's template, with the title in place of the line @TITLE@ and
 * the option table in place of the line @OPTIONS@. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/help.h"

static void write_escaped(const char *text, FILE *out)
{
    for (; *text; text++) {
        if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '-')
            fputs("\\-", out);
        else
            fputc(*text, out);
    }
}

static void write_options(FILE *out)
{
    for (const struct option_row *row = OPTION_TABLE; row < OPTION_TABLE + OPTION_COUNT; row++) {
        fputs(".TP\n\\fB", out);
        write_escaped(option_flag(row).text, out);
        if (!option_is_switch(row)) {
            fputs("\\fR=\\fI", out);
            write_escaped(row->fallback, out);
        }
        fprintf(out, "\\fR, \\fB" OPTION_PREFIX "%s\\fR\n\\&", row->name);
        write_escaped(row->help, out);
        fputc('\n', out);
    }
}

int main(int argc, char **argv)
{
    FILE *template = argc == 3 ? fopen(argv[1], "r") : NULL;
    FILE *out = template ? fopen(argv[2], "w") : NULL;
    if (!out) {
        perror("usage: cupool_manual_writer TEMPLATE OUTPUT");
        return EXIT_FAILURE;
    }
    char line[1024];
    while (fgets(line, sizeof line, template)) {
        if (strcmp(line, "@OPTIONS@\n") == 0)
            write_options(out);
        else if (strcmp(line, "@TITLE@\n") == 0)
            fputs(".TH CUPOOL 1 \"\" \"cupool " CUPOOL_VERSION "\" \"User Commands\"\n", out);
        else
            fputs(line, out);
    }
    fclose(template);
    return fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
