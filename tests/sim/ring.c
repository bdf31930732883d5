/* One io_uring with a sparse table of fixed buffers, used for one request at a time. */
#include "tests/sim/ring.h"

#if __has_include(<linux/io_uring.h>)
#include <linux/io_uring.h>
#endif

#ifdef IORING_RSRC_REGISTER_SPARSE

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define SLOTS 16384

static struct {
    int fd;
    struct io_uring_params layout;
    char *queues;
    struct io_uring_sqe *request;
    int free_slots[SLOTS], free_count;
} ring;

static void *map_ring(size_t size, off_t part)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, part);
}

/* On failure there are no free slots. */
static void open_ring(void)
{
    struct io_uring_rsrc_register table = {.nr = SLOTS, .flags = IORING_RSRC_REGISTER_SPARSE};
    const struct io_uring_params *layout = &ring.layout;
    ring.fd = (int)syscall(SYS_io_uring_setup, 1, &ring.layout);
    if (ring.fd < 0 ||
        syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_BUFFERS2, &table, sizeof table))
        return;
    ring.queues =
        map_ring(MAX(layout->sq_off.array + layout->sq_entries * sizeof(unsigned),
                     layout->cq_off.cqes + layout->cq_entries * sizeof(struct io_uring_cqe)),
                 IORING_OFF_SQ_RING);
    ring.request = map_ring(sizeof *ring.request, IORING_OFF_SQES);
    if (ring.queues == MAP_FAILED || ring.request == MAP_FAILED)
        return;
    for (int slot = SLOTS - 1; slot >= 0; slot--)
        ring.free_slots[ring.free_count++] = slot;
}

static bool fill_slot(int slot, struct iovec range)
{
    struct io_uring_rsrc_update2 update = {
        .offset = (unsigned)slot, .data = (uintptr_t)&range, .nr = 1};
    return syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_BUFFERS_UPDATE, &update,
                   sizeof update) == 1;
}

int ring_pin(void *start, size_t size)
{
    static bool opened;
    if (!opened)
        open_ring();
    opened = true;
    if (!ring.free_count ||
        !fill_slot(ring.free_slots[ring.free_count - 1], (struct iovec){start, size}))
        return -1;
    return ring.free_slots[--ring.free_count];
}

void ring_unpin(int slot)
{
    fill_slot(slot, (struct iovec){NULL, 0});
    ring.free_slots[ring.free_count++] = slot;
}

static _Atomic unsigned *counter(unsigned offset)
{
    return (_Atomic unsigned *)(ring.queues + offset);
}

long ring_transfer(int slot, void *address, size_t size, int fd, bool to_file)
{
    *ring.request =
        (struct io_uring_sqe){.opcode = to_file ? IORING_OP_WRITE_FIXED : IORING_OP_READ_FIXED,
                              .fd = fd,
                              .addr = (uintptr_t)address,
                              .len = (unsigned)size,
                              .buf_index = (uint16_t)slot};
    ++*counter(ring.layout.sq_off.tail);
    _Atomic unsigned *head = counter(ring.layout.cq_off.head);
    while (*head == *counter(ring.layout.cq_off.tail)) {
        unsigned unsent = *counter(ring.layout.sq_off.tail) - *counter(ring.layout.sq_off.head);
        if (syscall(SYS_io_uring_enter, ring.fd, unsent, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0 &&
            errno != EINTR)
            return -1;
    }
    const struct io_uring_cqe *results = (void *)(ring.queues + ring.layout.cq_off.cqes);
    long moved = results[*head % ring.layout.cq_entries].res;
    ++*head;
    return moved;
}

#else /* Kernel headers before 5.19: nothing is ever pinned. */

int ring_pin(void *start, size_t size)
{
    (void)start, (void)size;
    return -1;
}

void ring_unpin(int slot)
{
    (void)slot;
}

long ring_transfer(int slot, void *address, size_t size, int fd, bool to_file)
{
    (void)slot, (void)address, (void)size, (void)fd, (void)to_file;
    return -1;
}

#endif
