// Allocations on stacks that are hard to walk.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "workload.h"

MALLOC_SITE(site)

// Larger than a stack copy may be, and between each thread's stack and its descriptor.
static __thread char large_tls[4 << 20];

static inline __attribute__((always_inline)) void inlined_inner(void)
{
    keep(malloc(7001)); // the inner line
}

static inline __attribute__((always_inline)) void inlined_outer(void)
{
    inlined_inner(); // the outer line
}

SITE static void with_inlining(void)
{
    inlined_outer(); // the physical line
}

SITE static void realigned(size_t size)
{
    _Alignas(256) char aligned[256];
    keep(aligned);
    keep(alloca(size));
    site(7002);
}

SITE static void recurse(int depth, size_t size)
{
    char frame[1000];
    keep(depth ? (recurse(depth - 1, size), frame) : site(size));
}

SITE static void handler(int number)
{
    site(number == SIGUSR1 ? 7004 : 7005);
}

SITE static void coroutine(void)
{
    site(7006);
}

SITE static void *in_thread(void *size)
{
    keep(large_tls);
    // This allocates while holding the lock that a second call would need.
    pthread_attr_t attributes;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    return site((size_t)size);
}

static char *between_guards(size_t size)
{
    char *pages = mmap(NULL, size + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + 4096, size, PROT_READ | PROT_WRITE) == 0);
    return pages + 4096;
}

static void run_thread(const pthread_attr_t *attributes, size_t size)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, attributes, in_thread, (void *)size) &&
          !pthread_join(thread, NULL));
}

int main(void)
{
    enum {
        SMALL = 64 << 10,
        OWN = 8 << 20
    };
    with_inlining();
    realigned(opaque(100));
    recurse(500, 7003);
    recurse(5000, 7009);

    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    CHECK(sigaltstack(&(stack_t){.ss_sp = between_guards(SMALL), .ss_size = SMALL}, NULL) == 0);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR2);

    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = between_guards(SMALL), .ss_size = SMALL};
    there.uc_link = &here;
    makecontext(&there, coroutine, 0);
    swapcontext(&here, &there);

    run_thread(NULL, 7007);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, between_guards(OWN), OWN);
    run_thread(&attributes, 7008);
    return 0;
}
