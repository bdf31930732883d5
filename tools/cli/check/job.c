#include "tools/cli/check/job.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/format.h"
#include "tools/base/text.h"
#include "tools/cli/launch.h"

/* For members without a pidfd, and for a process that leaves the group. */
enum { POLL_MS = 200 };

struct job {
    struct members *members;
    pid_t program; /* 0 once it has ended */
    int status, signals;
    bool interrupted;
};

/* Job control acts on the whole group, this process included. */
static sigset_t passed_signals(void)
{
    static const int own[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        sigdelset(&set, own[i]);
    return set;
}

static bool start(struct job *job, char **program)
{
    sigset_t passed = passed_signals(), mask;
    struct sigaction on_child;
    struct rlimit files;
    sigprocmask(SIG_BLOCK, &passed, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    job->signals = signalfd(-1, &passed, SFD_CLOEXEC | SFD_NONBLOCK);
    job->program = job->signals < 0 ? -1 : fork();
    if (job->program == 0) {
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        _exit(launch(program));
    }
    if (job->program < 0) {
        say_error("cannot start %s: %s", *program, strerror(errno));
        return false;
    }
    close(STDIN_FILENO); /* so that a writer learns when the program stops reading */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return true;
}

/* The terminal's own go to the whole group, but for a hang-up, which only a session's leader gets.
 */
static void pass_on(struct job *job, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    bool sent = signal->ssi_code <= SI_USER && signal->ssi_pid != (uint32_t)getpid();
    if (!sent && !(number == SIGHUP && getsid(0) == getpid()))
        number = job->program ? 0 : number;
    if (job->program && number)
        kill(job->program, number);
    job->interrupted |= !job->program && (number == SIGINT || number == SIGTERM ||
                                          number == SIGHUP || number == SIGQUIT);
}

static void reap(struct job *job)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        members_note_status(job->members, pid, status);
        if (pid == job->program) {
            job->program = 0;
            job->status = status;
        }
    }
}

/* What the program left running in the background may yet use CUDA. A daemon leaves the group. */
static bool has_orphans(void)
{
    siginfo_t child;
    return waitid(P_PGID, (id_t)getpgrp(), &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void wait_for_news(const struct job *job)
{
    const struct members *members = job->members;
    struct pollfd *watched = must_have(calloc(members->count + 2, sizeof *watched));
    size_t count = 0;
    watched[count++] = (struct pollfd){job->signals, POLLIN, 0};
    watched[count++] = (struct pollfd){members->listener, POLLIN, 0};
    for (size_t i = 0; i < members->count; i++)
        if (members->all[i].pidfd >= 0)
            watched[count++] = (struct pollfd){members->all[i].pidfd, POLLIN, 0};
    poll(watched, count, POLL_MS);
    free(watched);
}

int job_run(char **program, struct members *members)
{
    struct job job = {.members = members};
    if (!start(&job, program))
        return -1;
    for (bool more = true; more && !job.interrupted;) {
        wait_for_news(&job);
        for (struct signalfd_siginfo signal; read(job.signals, &signal, sizeof signal) > 0;)
            pass_on(&job, &signal);
        reap(&job);
        more = job.program || has_orphans();
        members_update(members);
        more = more || members->running;
    }
    members_close(members);
    return job.status;
}
