// Processes that begin and end in every way.
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

MALLOC_SITE(before_main)
MALLOC_SITE(after_main)
MALLOC_SITE(in_parent)
MALLOC_SITE(in_child)
MALLOC_SITE(in_new_program)

static void *inherited;

static void before_any_constructor(void)
{
    before_main(6001);
}
__attribute__((used,
               section(".preinit_array"))) static void (*preinit)(void) = before_any_constructor;

__attribute__((destructor)) static void at_the_end(void)
{
    after_main(6002);
}

static void live_as_child(pid_t pid)
{
    if (pid != 0)
        return;
    free(inherited);
    in_child(6004);
    _exit(0);
}

static void *fork_from_thread(void *unused)
{
    live_as_child(fork());
    return unused;
}

static void shut_down_gracefully(int number)
{
    (void)number;
    free(inherited);
    _exit(7);
}

int main(int count, char **arguments)
{
    if (MODE("new"))
        return !in_new_program(6005);
    inherited = in_parent(6003);
    char *again[] = {arguments[0], "new", NULL};
    pid_t pid;
    pthread_t thread;
    if (MODE("fork"))
        live_as_child(fork());
    if (MODE("_Fork"))
        live_as_child(_Fork());
    if (MODE("clone"))
        live_as_child((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    if (MODE("thread-fork"))
        CHECK(!pthread_create(&thread, NULL, fork_from_thread, NULL) &&
              !pthread_join(thread, NULL));
    if (MODE("vfork") && vfork() == 0)
        _exit(execv(again[0], again));
    if (MODE("spawn"))
        CHECK(posix_spawn(&pid, again[0], NULL, NULL, again, environ) == 0);
    if (MODE("exec"))
        CHECK(execv(again[0], again) == 0);
    if (MODE("_exit"))
        _exit(42);
    if (MODE("abort"))
        abort();
    if (MODE("signal"))
        raise((int)NUMBER(2));
    if (MODE("serve")) {
        signal(SIGTERM, shut_down_gracefully);
        CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
        pause();
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    in_parent(6006);
    return 0;
}
