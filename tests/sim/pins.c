/* An io_uring fixed buffer pins pages just as a GPU driver does, and leaves the mapping as it is.
 * Data goes to and from them through a pipe, which needs no kernel worker thread. */
#include "tests/sim/pins.h"
#include "tests/sim/call.h"
#include "tests/sim/ring.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The longest fixed buffer that the kernel takes. */
#define PIECE GiB

struct pin {
    char *start;
    size_t pieces; /* 0 if it is not pinned */
    int slots[];
};

static struct {
    int out, in;
    size_t capacity;
} conduit;

static void open_conduit(void)
{
    int ends[2];
    if (conduit.capacity)
        return;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        die("cannot go on", "no file descriptors for registered memory");
    conduit.out = ends[0];
    conduit.in = ends[1];
    fcntl(conduit.in, F_SETPIPE_SZ, (int)MiB);
    conduit.capacity = (size_t)fcntl(conduit.in, F_GETPIPE_SZ);
}

static void unpin(struct pin *pin)
{
    while (pin->pieces)
        ring_unpin(pin->slots[--pin->pieces]);
}

struct pin *pin_create(char *start, size_t size)
{
    struct pin *pin = must_allocate(sizeof *pin + (size / PIECE + 1) * sizeof *pin->slots);
    pin->start = start;
    open_conduit();
    for (size_t at = 0; at < size; at += PIECE) {
        int slot = ring_pin(start + at, MIN(PIECE, size - at));
        if (slot < 0) {
            unpin(pin);
            break;
        }
        pin->slots[pin->pieces++] = slot;
    }
    return pin;
}

void pin_destroy(struct pin *pin)
{
    unpin(pin);
    free(pin);
}

/* Moves some of the range into the pipe or out of it. Unpinned memory takes this way too, by a raw
 * call that sanitizers do not check, so that a range since unmapped fails and does not crash. */
static long transfer(const struct pin *pin, size_t offset, size_t size, bool into_pipe)
{
    int fd = into_pipe ? conduit.in : conduit.out;
    if (pin->pieces)
        return ring_transfer(pin->slots[offset / PIECE], pin->start + offset, size, fd, into_pipe);
    return syscall(into_pipe ? SYS_write : SYS_read, fd, pin->start + offset, size);
}

static size_t step_at(size_t offset, size_t size)
{
    return MIN(MIN(size, conduit.capacity), PIECE - offset % PIECE);
}

void pin_read(const struct pin *pin, size_t offset, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        long moved = transfer(pin, offset + done, step_at(offset + done, size - done), true);
        if (moved <= 0 || read(conduit.out, (char *)to + done, (size_t)moved) != moved)
            return;
        done += (size_t)moved;
    }
}

void pin_write(const struct pin *pin, size_t offset, const void *from, size_t size)
{
    for (size_t done = 0; done < size;) {
        long moved =
            write(conduit.in, (const char *)from + done, step_at(offset + done, size - done));
        if (moved <= 0 || transfer(pin, offset + done, (size_t)moved, false) != moved) {
            char undelivered[4 * KiB];
            while (read(conduit.out, undelivered, sizeof undelivered) > 0)
                continue;
            return;
        }
        done += (size_t)moved;
    }
}

bool pins_work(size_t size)
{
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return false;
    struct pin *pin = pin_create(pages, size);
    bool pinned = pin->pieces > 0;
    pin_destroy(pin);
    munmap(pages, size);
    return pinned;
}
