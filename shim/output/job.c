#include "shim/output/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "shim/output/identity.h"
#include "shim/output/log.h"
#include "shim/system/clock.h"
#include "tracker/remains.h"

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_size; /* 0 unless the process has joined */

/* Another user could have taken the name of a job that has ended. */
static int connect_to_job(socklen_t size)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer;
    if (fd < 0 || (connect(fd, (struct sockaddr *)&address, size) == 0 &&
                   getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                   peer.uid == geteuid()))
        return fd;
    close(fd);
    return -1;
}

static bool send_files(int connection, const int *fds, size_t count)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof *fds)] = {0};
    struct iovec path = {identity.capture_path, strlen(identity.capture_path) + 1};
    struct msghdr message = {.msg_iov = &path,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_SPACE(count * sizeof *fds)};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(count * sizeof *fds);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), fds, count * sizeof *fds);
    return sendmsg(connection, &message, MSG_NOSIGNAL) > 0;
}

bool job_join(void)
{
    const char *name = getenv(JOB_VARIABLE);
    if (!name || strlen(name) >= sizeof address.sun_path || !identity.capture_path)
        return false;
    memcpy(address.sun_path + 1, name, strlen(name));
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    int connection = connect_to_job(size);
    if (connection < 0)
        return false;
    int fds[] = {memfd_create("cupool-records", MFD_CLOEXEC),
                 (int)syscall(SYS_pidfd_open, getpid(), 0)};
    if (fds[0] >= 0 && remains_share(fds[0], clock_monotonic() - clock_now()) &&
        send_files(connection, fds, fds[1] < 0 ? 1 : 2))
        address_size = size;
    else
        log_line("cannot share this process's records with `cupool check`; it reports for itself");
    close(connection);
    for (int i = 0; i < 2; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    return address_size;
}

bool job_will_report(void)
{
    int connection = address_size ? connect_to_job(address_size) : -1;
    if (connection >= 0)
        close(connection);
    return connection >= 0;
}
