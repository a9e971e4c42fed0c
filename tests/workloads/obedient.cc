// Does what each line of its input says, and answers it.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstddef>
#include <ctime>
#include <thread>

#include "workload.h"

// These have C's names, which carry no parameters.
#define PLAIN_SITE(name)                                                                           \
    SITE void *name(size_t size)                                                                   \
    {                                                                                              \
        return keep(malloc(size));                                                                 \
    }

extern "C" {
PLAIN_SITE(old_block)
PLAIN_SITE(leak)
PLAIN_SITE(passing)

SITE void *leak_by_new()
{
    return keep(new char[3002]);
}

SITE void on_small_stack()
{
    leak(3003);
}

SITE void spin(long ms)
{
    timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (size_t i = 0; i < 100000;)
            i = opaque(i) + 1;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}
}

static void (*volatile release)(void *) = free;

static void run_between_guard_pages()
{
    auto *pages =
        static_cast<char *>(mmap(nullptr, 72 << 10, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages + 4096, 64 << 10, PROT_READ | PROT_WRITE);
    ucontext_t back, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = {pages + 4096, 0, 64 << 10};
    coroutine.uc_link = &back;
    makecontext(&coroutine, on_small_stack, 0);
    swapcontext(&back, &coroutine);
}

static void die_of(int call)
{
    sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(call), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    sock_fprog program = {4, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

// The object that a call to malloc leads into.
static const char *allocator()
{
    Dl_info by_slot, by_name;
    CHECK(dladdr(reinterpret_cast<void *>(release), &by_slot) &&
          dladdr(dlsym(RTLD_DEFAULT, "malloc"), &by_name));
    CHECK(by_slot.dli_fbase == by_name.dli_fbase);
    return strrchr(by_name.dli_fname, '/') + 1;
}

static const char *obey(const char *order, const char *word)
{
    static void *old[100];
    if (strcmp(order, "where") == 0)
        return allocator();
    if (strcmp(order, "allocate") == 0) {
        for (void *&block : old) {
            free(block);
            block = old_block(3000);
            release(passing(3004));
            delete[] static_cast<char *>(leak_by_new());
        }
        leak(3001);
        leak_by_new();
    } else if (strcmp(order, "plugin") == 0) {
        void *plugin = dlopen(word, RTLD_LAZY);
        reinterpret_cast<void (*)(void *)>(dlsym(plugin, "plugin_run"))(nullptr);
        dlclose(plugin);
    } else if (strcmp(order, "coroutine") == 0) {
        run_between_guard_pages();
    } else if (strcmp(order, "fork") == 0) {
        if (fork() == 0)
            _exit(!leak(3005));
        wait(nullptr);
    } else if (strcmp(order, "system") == 0) {
        CHECK(system("true") == 0);
    } else if (strcmp(order, "spin") == 0) {
        spin(300);
        std::thread(spin, 300).join();
    } else if (strcmp(order, "seccomp") == 0) {
        die_of(strcmp(word, "harmless") == 0 ? SYS_reboot : SYS_memfd_create);
    }
    return "done";
}

int main()
{
    puts("ready");
    for (char line[512]; fflush(stdout), fgets(line, sizeof line, stdin);) {
        const char *order = strtok(line, " \n");
        puts(obey(order, strtok(nullptr, "\n")));
    }
}
