#include "tools/report/symbols/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#include "tools/base/arena.h"
#include "tools/base/format.h"

/* libiberty's own limit turns away ordinary Thrust symbols. Its stack grows with the length. */
enum { MAX_MANGLED_LENGTH = 16 << 10 };

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Past the bracket that closes the one at `text`. Within parentheses '<' may be a comparison. */
static const char *skip_brackets(const char *text)
{
    int angles = 0, others = 0;
    do {
        if (*text == '(' || *text == '[')
            others++;
        else if (*text == ')' || *text == ']')
            others--;
        else if (!others)
            angles += (*text == '<') - (*text == '>');
    } while (*++text && (angles > 0 || others > 0));
    return text;
}

/* The length of a leading namespace that says nothing to a reader, with its "::"; or 0. */
static size_t noise_length(const char *text)
{
    static const char *const exact[] = {"(anonymous namespace)::", "__cxx11::", "__1::", "__4::"};
    static const char *const versioned[] = {"THRUST_", "CUB_", "_V_", "_INTERNAL_", "_GLOBAL__N_"};
    for (size_t i = 0; i < COUNT_OF(exact); i++)
        if (starts_with(text, exact[i]))
            return strlen(exact[i]);
    size_t length = 0;
    while (is_word_character(text[length]))
        length++;
    for (size_t i = 0; i < COUNT_OF(versioned); i++)
        if (starts_with(text, versioned[i]) && starts_with(text + length, "::"))
            return length + 2;
    return 0;
}

/* The length of a leading word, with the symbols that follow "operator"; at least 1. */
static size_t token_length(const char *text)
{
    size_t length = 0;
    while (is_word_character(text[length]))
        length++;
    if (length != strlen("operator") || !starts_with(text, "operator"))
        return length ? length : 1;
    if (starts_with(text + length, "()") || starts_with(text + length, "[]"))
        return length + 2;
    return length + strspn(text + length, "<>=-");
}

static void shorten(char *name)
{
    char *out = name;
    for (const char *in = name; *in;) {
        size_t noise = noise_length(in);
        if (noise) {
            in += noise;
        } else if (*in == '<' || *in == '(' || starts_with(in, "[abi:")) {
            in = skip_brackets(in);
        } else if (starts_with(in, " const::")) {
            in += strlen(" const");
        } else if (starts_with(in, " <")) {
            in++;
        } else {
            size_t length = token_length(in);
            memmove(out, in, length);
            out += length;
            in += length;
        }
    }
    *out = '\0';
}

const char *short_function_name(struct arena *arena, const char *symbol)
{
    char *name = NULL;
    if (strlen(symbol) <= MAX_MANGLED_LENGTH && (name = rust_demangle(symbol, 0))) {
        const char *whole = arena_intern(arena, name); /* its brackets name types, and must stay */
        free(name);
        return whole;
    }
    if (starts_with(symbol, "_Z") && strlen(symbol) <= MAX_MANGLED_LENGTH)
        name = cplus_demangle_v3(symbol, DMGL_NO_RECURSE_LIMIT);
    if (!name) /* C, or a name from DWARF: drop ".cold", ".isra.0" and "@GLIBC_2.34" */
        name = must_have(strndup(symbol, strcspn(symbol, ".@")));
    shorten(name);
    const char *result = arena_intern(arena, *name ? name : symbol);
    free(name);
    return result;
}
