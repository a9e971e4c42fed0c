#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"

static struct error *too_large(const char *name, size_t limit)
{
    return error_create("%s is larger than the limit of %zu MiB", name, limit >> 20);
}

struct error *file_read_fd(int fd, const char *name, size_t limit, struct buffer *out)
{
    size_t start = out->size;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if ((size_t)status.st_size > limit)
            return too_large(name, limit);
        buffer_reserve(out, (size_t)status.st_size + 1);
    }
    for (;;) {
        char *free_space = buffer_reserve(out, out->capacity - out->size > 1 ? 1 : 4096);
        ssize_t got = read(fd, free_space, out->capacity - out->size - 1);
        if (got == 0)
            return NULL;
        if (got < 0 && errno != EINTR)
            return error_from_errno("cannot read %s", name);
        out->size += (size_t)MAX(got, 0);
        if (out->size - start > limit)
            return too_large(name, limit);
    }
}

struct error *file_read(const char *path, size_t limit, struct buffer *out)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot open %s", path);
    return file_read_fd(fd, path, limit, out);
}

bool file_try_read(const char *path, struct buffer *out)
{
    out->size = 0;
    struct error *err = file_read(path, (size_t)256 << 20, out);
    bool read_whole = !err;
    error_destroy(err);
    return read_whole;
}

bool file_write_all(int fd, const void *data, size_t size)
{
    for (const char *next = data; size;) {
        ssize_t written = write(fd, next, size);
        if (written < 0 && errno != EINTR)
            return false;
        next += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return true;
}

// Where a write to some path ends up.
struct destination {
    char *path;  // with links followed
    char *draft; // null for a device or pipe, which must not be renamed over
    int fd;      // of the draft
};

static void destination_destroy(struct destination *destination)
{
    cleanup_close(&destination->fd);
    if (destination->draft)
        unlink(destination->draft);
    free(destination->draft);
    free(destination->path);
}

static struct error *destination_open(struct destination *destination, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return error_from_errno("cannot write %s", path);
    if (exists && S_ISDIR(status.st_mode))
        return error_create("cannot write %s: it is a directory", path);
    if (exists && access(path, W_OK) != 0)
        return error_from_errno("cannot write %s", path);
    if (exists && !S_ISREG(status.st_mode))
        return NULL;

    destination->path = exists ? realpath(path, NULL) : NULL;
    if (!destination->path)
        destination->path = memory_copy_string(path);
    // Beside the destination, because rename cannot cross file systems.
    AUTO_FREE char *folder = path_folder(destination->path);
    unsigned unique = (unsigned)hash_pair((uint64_t)clock_now_ns(), (uint64_t)getpid());
    AUTO_FREE char *draft = string_format("%s/.trueprof-%08x.tmp", folder, unique);
    destination->fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (destination->fd < 0)
        return error_from_errno("cannot write %s: cannot create a file in %s", path, folder);
    destination->draft = memory_copy_string(draft);
    if (exists)
        fchmod(destination->fd, status.st_mode & 0777);
    return NULL;
}

struct error *file_append(const char *path, const void *data, size_t size)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    off_t length = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (length >= 0 && file_write_all(fd, data, size) && fsync(fd) == 0)
        return NULL;
    struct error *err = error_from_errno("cannot add to %s", path);
    return length < 0 || ftruncate(fd, length) == 0 ? err
                                                    : error_wrap(err, "it ends in part of a dump");
}

struct error *file_check_replaceable(const char *path)
{
    AUTO(destination_destroy) struct destination destination = {.fd = -1};
    return destination_open(&destination, path);
}

struct error *file_replace(const char *path, const void *data, size_t size)
{
    AUTO(destination_destroy) struct destination destination = {.fd = -1};
    TRY(destination_open(&destination, path));
    if (!destination.draft) {
        AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
        if (fd < 0 || !file_write_all(fd, data, size))
            return error_from_errno("cannot write %s", path);
        return NULL;
    }
    // A full disk may show only at fsync, and must show while the old file is whole.
    if (!file_write_all(destination.fd, data, size) || fsync(destination.fd) != 0 ||
        rename(destination.draft, destination.path) != 0)
        return error_from_errno("cannot write %s", path);
    return NULL;
}
