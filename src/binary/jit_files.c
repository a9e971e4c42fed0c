#include "binary/jit_files.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

enum {
    WINDOW = 1 << 16 // also the longest name
};

typedef void taker(const struct jit_announcement *announcement, void *context);

bool jit_file_is_dump(const char *path)
{
    const char *name = path_base(path);
    return text_starts_with(name, "jit-") &&
           text_equal(name + 4 + strspn(name + 4, "0123456789"), ".dump");
}

// Up to `size` bytes, followed by a zero byte.
static char *read_at(const struct jit_file *file, uint64_t offset, size_t size, struct buffer *into)
{
    into->size = 0;
    ssize_t count = pread(file->fd, buffer_reserve(into, size), size, (off_t)offset);
    into->size = (size_t)MAX(count, 0);
    buffer_text(into);
    return into->data;
}

// START SIZE NAME, the numbers in hexadecimal.
static bool parse_line(char *line, struct jit_announcement *announcement)
{
    char *size, *name;
    *announcement = (struct jit_announcement){.start = strtoull(line, &size, 16)};
    announcement->size = strtoull(size, &name, 16);
    if (size == line || name == size || !strchr(" \t\r", *name))
        return false;
    name += strspn(name, " \t");
    for (size_t end = strlen(name); end && strchr(" \t\r", name[end - 1]);)
        name[--end] = 0;
    announcement->name = name;
    return true;
}

static void read_map(struct jit_file *file, taker *take, void *context)
{
    const size_t kept = sizeof file->last_read;
    AUTO(buffer_destroy) struct buffer window = {0};
    if (file->offset >= kept &&
        (read_at(file, file->offset - kept, kept, &window),
         window.size != kept || memcmp(window.data, file->last_read, kept) != 0))
        file->offset = 0;
    for (;;) {
        char *line = read_at(file, file->offset, WINDOW, &window),
             *last = memrchr(line, '\n', window.size);
        if (!last) {
            file->is_damaged = window.size == WINDOW;
            break;
        }
        line += file->offset == 0 && text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
        file->offset += (uint64_t)(last + 1 - window.data);
        for (char *end; line < last; line = end + 1) {
            *(end = memchr(line, '\n', (size_t)(last + 1 - line))) = 0;
            struct jit_announcement announcement;
            if (parse_line(line, &announcement))
                take(&announcement, context);
            else
                file->bad_lines += line[strspn(line, " \t\r")] != 0;
        }
    }
    if (file->offset >= kept)
        memcpy(file->last_read, read_at(file, file->offset - kept, kept, &window), kept);
}

static bool read_dump_header(struct jit_file *file)
{
    enum {
        MAGIC = 0x4A695444,
        TIMES_ARE_CYCLES = 1
    };
    struct {
        uint32_t magic, version, size, machine, padding, pid;
        uint64_t time, flags;
    } header;
    if (pread(file->fd, &header, sizeof header, 0) != sizeof header)
        return false;
    file->is_damaged = header.magic != MAGIC || header.size < sizeof header;
    file->has_times = !(header.flags & TIMES_ARE_CYCLES);
    file->offset = header.size;
    return !file->is_damaged;
}

static void read_dump(struct jit_file *file, taker *take, void *context)
{
    enum {
        CODE_LOAD,
        CODE_MOVE
    };
    struct {
        uint32_t kind, size;
        int64_t time;
        uint32_t pid, tid;
        uint64_t address;
        union {
            struct {
                uint64_t start, size, index; // and then the name and the code
            } load;
            struct {
                uint64_t from, to, size;
            } move;
        };
    } record;
    const size_t prefix = offsetof(__typeof__(record), pid);
    struct stat status;
    if (fstat(file->fd, &status) != 0 || (!file->offset && !read_dump_header(file)))
        return;
    AUTO(buffer_destroy) struct buffer name = {0};
    for (; pread(file->fd, &record, sizeof record, (off_t)file->offset) >= (ssize_t)prefix &&
           file->offset + record.size <= (uint64_t)status.st_size;
         file->offset += record.size) {
        file->is_damaged = record.size < (record.kind <= CODE_MOVE ? sizeof record : prefix);
        if (file->is_damaged)
            return;
        int64_t time_ns = file->has_times ? record.time : 0;
        if (record.kind == CODE_MOVE)
            take(&(struct jit_announcement){record.move.to, record.move.size, NULL,
                                            record.move.from, time_ns},
                 context);
        if (record.kind != CODE_LOAD)
            continue;
        uint64_t rest = record.size - sizeof record, room = rest - MIN(rest, record.load.size);
        read_at(file, file->offset + sizeof record, MIN(room, (uint64_t)WINDOW), &name);
        take(&(struct jit_announcement){record.load.start, record.load.size, name.data, 0, time_ns},
             context);
    }
}

void jit_file_read(struct jit_file *file, taker *take, void *context)
{
    if (file->fd >= 0 && !file->is_damaged)
        (file->is_dump ? read_dump : read_map)(file, take, context);
}
