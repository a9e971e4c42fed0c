#include "net/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define SUFFIX ".window"

static char *path_of(const struct spool *spool, int64_t time_ns)
{
    return string_format("%s/%" PRId64 SUFFIX, spool->folder, time_ns);
}

static int compare_entries(const void *left, const void *right)
{
    const struct spool_entry *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    mkdir(path, 0700);
}

struct error *spool_open(struct spool *spool, const char *stem)
{
    for (unsigned number = 1;; number++) {
        free(spool->folder);
        cleanup_close(&spool->lock);
        spool->folder = string_format("%s-%u", stem, number);
        make_folders(spool->folder);
        spool->lock = open(spool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (spool->lock >= 0 && flock(spool->lock, LOCK_EX | LOCK_NB) == 0)
            break;
        if (spool->lock < 0 || errno != EWOULDBLOCK)
            return error_from_errno("cannot use %s as the spool", spool->folder);
    }
    DIR *folder = opendir(spool->folder);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        char *end;
        struct stat status;
        int64_t time_ns = strtoll(entry->d_name, &end, 10);
        if (text_equal(end, SUFFIX) && fstatat(spool->lock, entry->d_name, &status, 0) == 0)
            VECTOR_PUSH(&spool->entries, {time_ns, (size_t)status.st_size});
    }
    if (folder)
        closedir(folder);
    VECTOR_SORT(&spool->entries, compare_entries);
    AUTO_FREE char *probe = path_of(spool, 0);
    return file_check_replaceable(probe);
}

struct error *spool_put(struct spool *spool, int64_t time_ns, const void *data, size_t size)
{
    AUTO_FREE char *path = path_of(spool, time_ns);
    TRY(file_replace(path, data, size));
    size_t after = VECTOR_UPPER_BOUND(&spool->entries, time_ns, time_ns);
    if (after && spool->entries.items[after - 1].time_ns == time_ns)
        spool->entries.items[after - 1].size = size;
    else
        VECTOR_PUSH(&spool->entries, {time_ns, size});
    VECTOR_SORT(&spool->entries, compare_entries);
    return NULL;
}

struct error *spool_read_oldest(const struct spool *spool, struct buffer *out)
{
    AUTO_FREE char *path = path_of(spool, spool->entries.items[0].time_ns);
    return file_read(path, (size_t)1 << 30, out);
}

void spool_remove_oldest(struct spool *spool)
{
    AUTO_FREE char *path = path_of(spool, spool->entries.items[0].time_ns);
    unlink(path);
    memmove(spool->entries.items, spool->entries.items + 1,
            --spool->entries.count * sizeof *spool->entries.items);
}

size_t spool_size(const struct spool *spool)
{
    size_t size = 0;
    VECTOR_EACH (entry, &spool->entries)
        size += entry->size;
    return size;
}

void spool_destroy(struct spool *spool)
{
    if (spool->lock >= 0)
        rmdir(spool->folder); // if nothing waits in it
    cleanup_close(&spool->lock);
    free(spool->folder);
    VECTOR_FREE(&spool->entries);
}
