#include "tools/cli/check/members.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/format.h"
#include "tools/base/text.h"
#include "tools/cli/check/recovery.h"
#include "tracker/remains.h"

enum { UNKNOWN_STATUS = -1, JOIN_WAIT_S = 5, STAT_EXIT_FIELD = 52 };

/* PIDFD_GET_INFO of Linux 6.15, which few systems' headers have. */
struct pidfd_facts {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t exit_status;
};
#define PIDFD_GET_FACTS _IOWR(0xFF, 11, struct pidfd_facts)
#define PIDFD_FACT_EXIT 8U

bool members_listen(struct members *members)
{
    uint64_t token = 0;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)!getrandom(&token, sizeof token, 0);
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "cupool-%d-%llx",
                          getpid(), (unsigned long long)token);
    socklen_t size = (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length;
    members->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (members->listener >= 0 && bind(members->listener, (struct sockaddr *)&address, size) == 0 &&
        listen(members->listener, SOMAXCONN) == 0 &&
        setenv(JOB_VARIABLE, address.sun_path + 1, 1) == 0)
        return true;
    say_error("cannot open a socket for the job's processes: %s", strerror(errno));
    return false;
}

static void finish(struct members *members, struct member *member, struct ending ending)
{
    struct failure failure;
    if (!recover_capture(member->path, member->records, ending, &failure)) {
        say_error("%s: %s", member->path, failure.message);
        members->incomplete = true;
    }
    close(member->records);
    if (member->pidfd >= 0)
        close(member->pidfd);
    member->records = member->pidfd = -1;
    members->running--;
}

static struct ending ending_of(struct members *members, int status)
{
    if (status == UNKNOWN_STATUS)
        return (struct ending){"ended unseen", false};
    if (WIFEXITED(status))
        return (struct ending){"raw exit", true};
    return (struct ending){arena_printf(members->arena, "signal %d, %s", WTERMSIG(status),
                                        strsignal(WTERMSIG(status))),
                           false};
}

static int status_of_zombie(pid_t pid)
{
    char path[32], line[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (file) {
        (void)!fread(line, 1, sizeof line - 1, file);
        fclose(file);
    }
    const char *field = strrchr(line, ')');
    if (!field || !starts_with(field, ") Z"))
        return UNKNOWN_STATUS;
    for (int number = 2; field && number < STAT_EXIT_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field ? (int)strtol(field, NULL, 10) : UNKNOWN_STATUS;
}

/* Of a process that is another's child: /proc knows until it is reaped, and its pidfd after. */
static int status_of(const struct member *member)
{
    int status = status_of_zombie(member->pid);
    struct pidfd_facts facts = {.mask = PIDFD_FACT_EXIT};
    bool reaped =
        ioctl(member->pidfd, PIDFD_GET_FACTS, &facts) == 0 && facts.mask & PIDFD_FACT_EXIT;
    return reaped ? facts.exit_status : status;
}

static bool has_ended(const struct member *member)
{
    if (member->pidfd >= 0)
        return poll(&(struct pollfd){member->pidfd, POLLIN, 0}, 1, 0) > 0;
    return (kill(member->pid, 0) != 0 && errno == ESRCH) ||
           status_of_zombie(member->pid) != UNKNOWN_STATUS;
}

static bool is_taken(const struct members *members, const char *path)
{
    for (size_t i = 0; i < members->count; i++)
        if (members->all[i].path == path)
            return true;
    return false;
}

/* Where the library puts the capture of a program that starts anew under the same name. */
static const char *path_aside(const struct members *members, const char *path)
{
    const char *dot = strrchr(base_name(path), '.'), *aside = path;
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    for (int n = 1; is_taken(members, aside); n++)
        aside = arena_printf(members->arena, "%.*s.%d%s", stem, path, n, path + stem);
    return aside;
}

static void add(struct members *members, struct member joined)
{
    for (size_t i = 0; i < members->count; i++) {
        struct member *earlier = &members->all[i];
        if (earlier->pid != joined.pid || earlier->records < 0)
            continue;
        if (earlier->path == joined.path)
            earlier->path = path_aside(members, joined.path);
        finish(members, earlier, (struct ending){"exec", false});
    }
    if (is_taken(members, joined.path)) {
        say_error("%s: several processes write this capture; put %%p in its name", joined.path);
        members->incomplete = true;
    }
    *APPEND(members->arena, members->all, members->count) = joined;
    members->running++;
}

/* A connection with no message only asks whether this process is still there. */
static void receive(struct members *members, int connection)
{
    char path[PATH_MAX + 1] = "";
    int fds[] = {-1, -1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    struct msghdr message = {.msg_iov = &(struct iovec){path, PATH_MAX},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct ucred peer;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){JOIN_WAIT_S, 0},
               sizeof(struct timeval));
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.uid != geteuid() || recvmsg(connection, &message, MSG_CMSG_CLOEXEC) <= 0)
        return;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len > CMSG_LEN(0)) {
        memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
        add(members, (struct member){peer.pid, arena_intern(members->arena, path), fds[0], fds[1]});
    } else {
        say_error("pid %d could not join: too many files are open", peer.pid);
        members->incomplete = true;
    }
}

static void admit(struct members *members)
{
    for (int connection;
         (connection = accept4(members->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        receive(members, connection);
        close(connection);
    }
}

void members_update(struct members *members)
{
    admit(members);
    for (size_t i = 0; i < members->count; i++) {
        if (members->all[i].records < 0 || !has_ended(&members->all[i]))
            continue;
        int status = status_of(&members->all[i]);
        admit(members); /* it may have started anew, and joined again, before it ended */
        if (members->all[i].records >= 0)
            finish(members, &members->all[i], ending_of(members, status));
    }
}

void members_note_status(struct members *members, pid_t pid, int status)
{
    admit(members);
    for (size_t i = 0; i < members->count; i++)
        if (members->all[i].pid == pid && members->all[i].records >= 0)
            finish(members, &members->all[i], ending_of(members, status));
}

void members_close(struct members *members)
{
    members_update(members);
    close(members->listener);
    for (size_t i = 0; i < members->count; i++)
        if (members->all[i].records >= 0)
            finish(members, &members->all[i], (struct ending){"still running", false});
}
