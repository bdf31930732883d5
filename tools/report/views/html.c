/* Puts the headline and the data into the page, which is built from page/ and embedded. */
#include <stdlib.h>
#include <string.h>

#include "tools/report/views/encoding.h"
#include "tools/report/views/formats.h"
#include "tools/report/views/page_data.h"

extern const unsigned char embedded_page[];

/* With the page around it, the data of 10,000 sites stays under 2 MB. */
enum { BUDGET_SITES = 10000, BUDGET_BYTES = 1800000, PLAIN_MAX_BYTES = 300000 };

struct payload {
    char *json;
    unsigned char *gzip; /* NULL while the JSON is small enough to go in as it is */
    size_t gzip_size;
};

static void release(struct payload *payload)
{
    free(payload->json);
    free(payload->gzip);
    *payload = (struct payload){0};
}

/* Shortens the lesser sites' stacks until the data fits. */
static bool make_payload(const struct report *report, struct payload *payload)
{
    static const size_t DEPTHS[] = {SIZE_MAX, 32, 16, 8, 3, 1};
    size_t sites = report->site_count > BUDGET_SITES ? report->site_count : BUDGET_SITES;
    for (size_t i = 0; i < sizeof DEPTHS / sizeof *DEPTHS; i++) {
        release(payload);
        payload->json = page_data(report, DEPTHS[i]);
        size_t size = strlen(payload->json);
        if (size <= PLAIN_MAX_BYTES)
            break;
        payload->gzip = gzip_bytes(payload->json, size, &payload->gzip_size);
        if (!payload->gzip)
            return false;
        if (payload->gzip_size / 3 * 4 <= sites * (BUDGET_BYTES / BUDGET_SITES))
            break;
    }
    return true;
}

static void write_base64(const unsigned char *bytes, size_t size, FILE *out)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = size - at < 3 ? size - at : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            fputc(i <= count ? DIGITS[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

static void escape_for_html(char c, FILE *out)
{
    if (c == '<' || c == '>' || c == '&')
        fprintf(out, "&#%d;", c);
    else
        fputc(c, out);
}

/* A script element ends at "</script", even inside a JSON string. */
static void escape_for_script(char c, FILE *out)
{
    if (c == '<')
        fputs("\\u003c", out);
    else
        fputc(c, out);
}

/* Copies the page up to a marker; returns what follows that. */
static const char *copy_until(const char *page, const char *marker, FILE *out)
{
    const char *end = strstr(page, marker);
    fwrite(page, 1, (size_t)(end - page), out);
    return end + strlen(marker);
}

bool write_html(const struct report *report, FILE *out)
{
    struct payload payload = {0};
    bool made = make_payload(report, &payload);
    if (made) {
        const char *rest = copy_until((const char *)embedded_page, "@HEADLINE@", out);
        write_text(report->headline, escape_for_html, out);
        rest = copy_until(rest, "@DATA@", out);
        if (payload.gzip)
            write_base64(payload.gzip, payload.gzip_size, out);
        else
            write_text(payload.json, escape_for_script, out);
        fputs(rest, out);
    }
    release(&payload);
    return made && stream_is_sound(out);
}
