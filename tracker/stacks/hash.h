/* Hashes for this module's tables: one multiplication for 16 bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    __uint128_t product = (__uint128_t)(first ^ 0x9e3779b97f4a7c15) * (second ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_load(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t state = seed + size * 0xa0761d6478bd642f;
    if (size < 8) {
        uint64_t word = 0;
        for (size_t i = 0; i < size; i++)
            word = word << 8 | bytes[i];
        return hash_pair(word, state);
    }
    for (size_t at = 0; at + 16 < size; at += 16)
        state = hash_pair(hash_load(bytes + at), hash_load(bytes + at + 8) ^ state);
    /* The last two words may overlap what came before, and each other. */
    return hash_pair(hash_load(bytes + (size < 16 ? 0 : size - 16)),
                     hash_load(bytes + size - 8) ^ state);
}
