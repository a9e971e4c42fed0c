// A JIT compiler in little. It runs one function for 200 ms of CPU and then another, at the same
// address, for 400 ms; then two with no names for 100 ms each.
//
// The mode is how it announces them: map, dump, or buffered (a dump that is written at the end).
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static FILE *file;
static bool is_dump;

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void open_dump(void)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    CHECK((file = fopen(path, "w+")));
    CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) != MAP_FAILED);
    uint32_t header[10] = {0x4A695444, 1, sizeof header, 62, 0, (uint32_t)getpid()};
    fwrite(header, sizeof header, 1, file);
}

static void announce(const unsigned char *code, const char *name)
{
    if (!is_dump) {
        fprintf(file, "%lx %zx %s\n", (uintptr_t)code, sizeof loop, name);
        return;
    }
    uint64_t size = 56 + strlen(name) + 1 + sizeof loop;
    uint64_t record[] = {
        size << 32, now_ns(CLOCK_MONOTONIC), 0, (uintptr_t)code, (uintptr_t)code, sizeof loop, 0};
    fwrite(record, sizeof record, 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, sizeof loop, 1, file);
}

SITE static void run_generated(unsigned char *code, const char *name, uint64_t ms, bool flushes)
{
    // A map has no times, so the profiler must look at it just before and just after the line.
    usleep(is_dump ? 0 : 150000);
    memcpy(code, loop, sizeof loop);
    announce(code, name);
    if (flushes)
        fflush(file);
    usleep(is_dump ? 0 : 150000);
    // Reading this clock can end a time slice, and a thread that always leaves before the tick
    // gets few and heavy timer samples. So it is read seldom.
    for (uint64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        ((void (*)(long))(void *)code)(16000000);
}

int main(int count, char **arguments)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    is_dump = !MODE("map");
    if (is_dump)
        open_dump();
    else
        CHECK((file = fopen(path, "w")));
    unsigned char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    run_generated(code, "first", 200, !MODE("buffered"));
    run_generated(code, "second", 400, !MODE("buffered"));
    run_generated(code + 64, "", 100, !MODE("buffered"));
    run_generated(code + 128, "", 100, !MODE("buffered"));
    fclose(file);
    unlink(path);
}
