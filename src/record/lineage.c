#include "record/lineage.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"

static bool is_still_mapped(int fd)
{
    bool is_mapped = fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE) != 0 && errno == EBUSY;
    if (!is_mapped)
        close(fd);
    return is_mapped;
}

void lineage_watch_ring(struct lineage *lineage, int fd)
{
    if (is_still_mapped(fd))
        VECTOR_PUSH(&lineage->inherited_rings, fd);
}

uint64_t lineage_count_silent(struct lineage *lineage)
{
    size_t kept = 0;
    VECTOR_EACH (fd, &lineage->inherited_rings)
        if (is_still_mapped(*fd))
            lineage->inherited_rings.items[kept++] = *fd;
    return lineage->inherited_rings.count = kept;
}

void lineage_age(struct lineage *lineage)
{
    lineage->begun_long_ago = lineage->begun_lately;
    lineage->begun_lately = lineage->begun;
    lineage_count_silent(lineage);
}

uint64_t lineage_count_unfollowed(const struct lineage *lineage, bool is_final)
{
    uint64_t begun = is_final ? lineage->begun : lineage->begun_long_ago;
    return begun - MIN(begun, lineage->failed + lineage->arrived);
}

void lineage_destroy(struct lineage *lineage)
{
    VECTOR_EACH (fd, &lineage->inherited_rings)
        close(*fd);
    VECTOR_FREE(&lineage->inherited_rings);
}
