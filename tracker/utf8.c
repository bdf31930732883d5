#include "tracker/utf8.h"

size_t utf8_decode(const char *text, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < smallest[length] || value > 0x10ffff || surrogate ? 0 : length;
}

static size_t valid_prefix(const char *text)
{
    size_t at = 0, length;
    uint32_t character;
    while (text[at] && (length = utf8_decode(text + at, &character)))
        at += length;
    return at;
}

bool utf8_valid(const char *text)
{
    return !text[valid_prefix(text)];
}

char *utf8_repair(char *text)
{
    for (char *at = text + valid_prefix(text); *at; at += valid_prefix(at))
        *at = '?';
    return text;
}
