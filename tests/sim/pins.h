/* Holds on to the pages of registered memory, whatever the program then does to its mapping. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pin;

/* Never NULL. Where the kernel will not pin, access goes to whatever the address maps then. */
struct pin *pin_create(char *start, size_t size);
void pin_destroy(struct pin *pin);
void pin_read(const struct pin *pin, size_t offset, void *to, size_t size);
void pin_write(const struct pin *pin, size_t offset, const void *from, size_t size);
bool pins_work(size_t size);
