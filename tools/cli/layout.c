/* The loader splits LD_PRELOAD at spaces and colons, expands $ in it, and has no quoting. A prefix
 * with such a character is therefore reached through a link. LD_LIBRARY_PATH would do for spaces
 * alone, and would put the prefix's other libraries before the program's own. */
#include "tools/cli/layout.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/arena.h"
#include "tools/base/text.h"

static bool fits_in_a_list(const char *path)
{
    return !strpbrk(path, " :$");
}

static char *installed_prefix(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (!path) {
        say_error("cannot find this command's folder: /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(path, '/');
        if (slash)
            *slash = '\0';
    }
    return path;
}

static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* Whoever can change the link chooses the code that the program loads. */
static bool make_own_folder(const char *path)
{
    struct stat status;
    return (mkdir(path, 0755) == 0 || errno == EEXIST) && lstat(path, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool make_link(const char *link, const char *target)
{
    if (symlink(target, link) == 0)
        return true;
    char existing[PATH_MAX] = "";
    return readlink(link, existing, sizeof existing - 1) > 0 && strcmp(existing, target) == 0;
}

static char *link_under(const char *base, const char *subfolder, const char *prefix)
{
    if (!base || base[0] != '/' || !fits_in_a_list(base))
        return NULL;
    char *folder = format_text("%s%s/cupool-%u", base, subfolder, (unsigned)geteuid());
    char *link = format_text("%s/%016" PRIx64, folder, hash_of(prefix));
    if (!make_own_folder(folder) || !make_link(link, prefix)) {
        free(link);
        link = NULL;
    }
    free(folder);
    return link;
}

/* The cache comes first: it outlives a long job, and a cluster's nodes share it. */
static char *link_to(const char *prefix)
{
    const char *places[][2] = {
        {getenv("XDG_CACHE_HOME"), ""},
        {getenv("HOME"), "/.cache"},
        {getenv("TMPDIR"), ""},
        {"/tmp", ""},
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        char *link = link_under(places[i][0], places[i][1], prefix);
        if (link)
            return link;
    }
    say_error("LD_PRELOAD cannot name a file under \"%s\", and there is nowhere to put a link to "
              "it: set XDG_CACHE_HOME to a writable folder",
              prefix);
    return NULL;
}

char *layout_find(const char *relative)
{
    char *prefix = installed_prefix();
    if (!prefix)
        return NULL;
    char *path = format_text("%s/%s", prefix, relative);
    if (access(path, R_OK) != 0) {
        say_error("%s: %s; the installation is incomplete", path, strerror(errno));
        free(path);
        path = NULL;
    } else if (!fits_in_a_list(prefix)) {
        char *link = link_to(prefix);
        free(path);
        path = link ? format_text("%s/%s", link, relative) : NULL;
        free(link);
    }
    free(prefix);
    return path;
}
