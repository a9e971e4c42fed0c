// Spends CPU time in known shares. Each share is measured by the thread's own clock, so it holds
// however the machine's speed varies.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "workload.h"

static long now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define FOR_MILLISECONDS(milliseconds)                                                             \
    for (long end_ = now_us(CLOCK_THREAD_CPUTIME_ID) + (milliseconds)*1000;                        \
         now_us(CLOCK_THREAD_CPUTIME_ID) < end_;)

#define BURNER(name)                                                                               \
    SITE static void name(long milliseconds)                                                       \
    {                                                                                              \
        FOR_MILLISECONDS (milliseconds)                                                            \
            for (size_t i = 0; i < 300000; i++)                                                    \
                opaque(i);                                                                         \
    }

BURNER(one)
BURNER(two)
BURNER(seven)
BURNER(alone)
BURNER(spread)
BURNER(burn)

static long unit_ms;
static pthread_barrier_t barrier;

static void *in_ratio(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    one(unit_ms);
    two(2 * unit_ms);
    seven(7 * unit_ms);
    return unused;
}

static void *spread_out(void *unused)
{
    spread(unit_ms);
    return unused;
}

SITE static void descend(int kilobytes)
{
    char frame[1000];
    keep(kilobytes ? (descend(kilobytes - 1), frame) : (burn(unit_ms), frame));
}

static void *deep_from_the_start(void *unused)
{
    pthread_barrier_wait(&barrier);
    descend(30);
    return unused;
}

static void run_threads(long count, void *(*work)(void *))
{
    pthread_t threads[256];
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

SITE static void read_zeros(long milliseconds)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    FOR_MILLISECONDS (milliseconds)
        CHECK(read(fd, buffer, sizeof buffer) > 0);
}

SITE static void on_signal(int number)
{
    (void)number;
    burn(unit_ms);
}

SITE static long tiny(long value)
{
    // Its prologue and epilogue are most of it.
    __asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15");
    return value;
}

// An interrupt lands after a slow instruction: here, a call whose target comes from memory.
SITE static void call_stub_slowly(void)
{
    static _Alignas(64) size_t (*stub)(const char *);
    __asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
    __asm__ volatile("clflush %0; mfence; call *%0"
                     : "+m"(stub), "+D"((const char *){""})
                     :
                     : "rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory", "cc");
}

// The vDSO, PLT stubs, prologues and epilogues.
SITE static void in_odd_places(long milliseconds)
{
    FOR_MILLISECONDS (milliseconds)
        for (int i = 0; i < 1000; i++) {
            now_us(CLOCK_MONOTONIC);
            for (int j = 0; j < 4; j++)
                opaque(strlen(keep("")) + (size_t)tiny(j));
            if (i % 16 == 0)
                call_stub_slowly();
        }
}

SITE static void in_generated_code(long milliseconds)
{
    // mov $1000000, %ecx; 1: dec %ecx; jnz 1b; ret
    static const char code[] = "\xb9\x40\x42\x0f\x00\xff\xc9\x75\xfc\xc3";
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, sizeof code);
    FOR_MILLISECONDS (milliseconds)
        ((void (*)(void))page)();
}

SITE static void in_coroutine(void)
{
    burn(unit_ms);
}

static void *wait_for_cancellation(void *unused)
{
    while (pause())
        ;
    return unused;
}

// Does all that a program can do to a profiler's signal, and prints what it sees.
static void interfere(void)
{
    sigset_t all, seen;
    sigfillset(&all);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all, &seen);
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("%d %d\n", sigisemptyset(&seen), stack.ss_flags);

    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        void *result;
        pthread_create(&threads[i], NULL, wait_for_cancellation, NULL);
        CHECK(!pthread_cancel(threads[i]) && !pthread_join(threads[i], &result) &&
              result == PTHREAD_CANCELED);
    }
    FOR_MILLISECONDS (unit_ms) {
        burn(1);
        CHECK(poll(NULL, 0, 1) == 0);
    }

    // Too small for a signal frame, above a guard page.
    ucontext_t here, there;
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 4096, PROT_NONE);
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = pages + 4096, .ss_size = 1024};
    there.uc_link = &here;
    makecontext(&there, in_coroutine, 0);
    swapcontext(&here, &there);
}

// Prints the microseconds of CPU that each kind of call takes.
static void start_children(size_t mebibytes)
{
    CHECK(mmap(NULL, mebibytes << 20, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
    for (int kind = 0; kind < 3; kind++) {
        long start = now_us(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < 5; i++) {
            if (kind == 0 && fork() == 0)
                _exit(0);
            CHECK(kind != 0 || wait(NULL) > 0);
            CHECK(kind != 1 || system("true") == 0);
            CHECK(kind != 2 || pclose(popen("true", "r")) == 0);
        }
        printf("%ld\n", (now_us(CLOCK_THREAD_CPUTIME_ID) - start) / 5);
    }
}

int main(int count, char **arguments)
{
    long threads = NUMBER(3);
    unit_ms = NUMBER(2);
    if (MODE("ratio"))
        run_threads(threads, in_ratio);
    if (MODE("spread")) {
        alone(unit_ms * threads);
        run_threads(threads, spread_out);
    }
    if (MODE("crowd"))
        run_threads(threads, deep_from_the_start);
    if (MODE("deep"))
        descend((int)NUMBER(3));
    if (MODE("kernel") || MODE("generated")) {
        (MODE("kernel") ? read_zeros : in_generated_code)(unit_ms);
        burn(unit_ms);
    }
    if (MODE("odd")) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
        in_odd_places(unit_ms);
    }
    if (MODE("fork")) {
        pid_t child = fork();
        (child ? one : two)(unit_ms);
        wait(NULL);
    }
    if (MODE("interfere"))
        interfere();
    if (MODE("children"))
        start_children((size_t)unit_ms);
    while (MODE("serve")) {
        run_threads(threads, spread_out);
        CHECK(write(STDOUT_FILENO, ".", 1) == 1);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "used %ld us\n",
            (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
                usage.ru_stime.tv_usec);
    return 0;
}
