// Programs that run well alone, and have hung or crashed under profilers.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

MALLOC_SITE(site)
MALLOC_SITE(leak)

static atomic_bool is_done, is_inside;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sigjmp_buf escape;

static int wait_for_lock(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    is_inside = true;
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return 1;
}

static void *iterate(void *unused)
{
    while (!is_done)
        dl_iterate_phdr(wait_for_lock, NULL);
    return unused;
}

static void *allocate(void *unused)
{
    while (!is_done)
        free(site(100));
    return unused;
}

static void *reload(void *path)
{
    while (!is_done)
        dlclose(dlopen(path, RTLD_NOW));
    return NULL;
}

// Another thread holds the loader's lock and waits for ours, just after a library was loaded.
static void allocate_under_contested_lock(const char *library)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    CHECK(dlopen(library, RTLD_NOW));
    pthread_create(&thread, NULL, iterate, NULL);
    while (!is_inside)
        ;
    for (int i = 0; i < 64; i++)
        free(site(1 << 20));
    is_done = true;
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
}

static void fork_among_busy_threads(char *library)
{
    void *(*jobs[])(void *) = {allocate, allocate, iterate, reload};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, jobs[i], library);
    for (int i = 0, status; i < 100; i++) {
        if (fork() == 0)
            _exit(!leak(8001));
        CHECK(wait(&status) > 0 && status == 0);
    }
    is_done = true;
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

// Leaves only from inside the profiler: leaving the allocator itself is the program's own fault.
static uintptr_t client_start, client_end;
static void jump_out(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    uintptr_t ip = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (ip >= client_start && ip < client_end)
        siglongjmp(escape, 1);
}

static void jump_out_of_samples(void)
{
    struct dl_find_object client;
    CHECK(_dl_find_object(dlsym(RTLD_DEFAULT, "malloc"), &client) == 0);
    client_start = (uintptr_t)client.dlfo_map_start;
    client_end = (uintptr_t)client.dlfo_map_end;
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = jump_out, .sa_flags = SA_SIGINFO}, NULL);
    static volatile int jumps;
    if (sigsetjmp(escape, 1))
        jumps++;
    else
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (jumps < 300)
        free(site(100));
    signal(SIGALRM, SIG_IGN);
    for (int i = 0; i < 1000; i++)
        leak(8002);
}

// Goes on allocating while the collector is stopped or dead.
static void outlast_collector(int signal_number)
{
    static void *early[20000];
    for (size_t i = 0; i < 20000; i++)
        early[i] = site(300);
    leak(8003);
    usleep(200000);
    kill(getppid(), signal_number);
    for (int i = 0; i < 100000; i++)
        free(site(200));
    for (size_t i = 0; i < 20000; i++)
        free(early[i]);
    if (signal_number == SIGSTOP)
        kill(getppid(), SIGCONT);
}

int main(int count, char **arguments)
{
    if (MODE("contested"))
        allocate_under_contested_lock(arguments[2]);
    if (MODE("fork"))
        fork_among_busy_threads(arguments[2]);
    if (MODE("longjmp"))
        jump_out_of_samples();
    if (MODE("outlast"))
        outlast_collector((int)NUMBER(2));
    if (MODE("close-all")) {
        closefrom(3);
        FILE *file = fopen("own.txt", "w");
        CHECK(file && fileno(file) == 3 && leak(8004));
        fclose(file);
    }
    return write(STDOUT_FILENO, "done\n", 5) != 5;
}
