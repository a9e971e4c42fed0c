// Programs that make a recording lose something.
#include <grp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

MALLOC_SITE(before)
MALLOC_SITE(after)

__attribute__((used)) SITE static void on_foreign_stack(void)
{
    after(2002);
}

// As a hand-written coroutine switch does it, with nothing to say where the new stack ends.
__asm__(".text\n"
        "call_on_stack:\n"
        "    push %rbp\n"
        "    mov %rsp, %rbp\n"
        "    mov %rdi, %rsp\n"
        "    call on_foreign_stack\n"
        "    leave\n"
        "    ret");
void call_on_stack(void *top);

static void scribble_on_ring(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    usleep(200000);
    for (char line[512], *end; fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:trueprof"))
            memset((void *)strtoul(line, &end, 16), 0x15, 1 << 16);
    usleep(200000);
}

static void in_child(void (*change)(void))
{
    int status;
    if (fork() == 0) {
        change();
        _exit(!after(2002));
    }
    CHECK(wait(&status) > 0 && status == 0);
}

static void drop_privileges(void)
{
    CHECK(getuid() != 0 || (setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0));
}

static void exec_without_environment(void)
{
    execle("/bin/true", "true", NULL, (char *[]){NULL});
}

static void clear_and_go_on(void)
{
    clearenv();
}

int main(int count, char **arguments)
{
    before(2001);
    if (MODE("foreign"))
        call_on_stack((char *)mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
                      (1 << 16));
    if (MODE("scribble"))
        scribble_on_ring();
    if (MODE("drop"))
        in_child(drop_privileges);
    if (MODE("clearenv"))
        in_child(clear_and_go_on);
    if (MODE("exec-bare"))
        in_child(exec_without_environment);
    if (MODE("become-bare"))
        exec_without_environment();
    if (MODE("daemon")) {
        CHECK(daemon(1, 0) == 0);
        usleep(500000);
        return !after(2002) || fclose(fopen("alive", "w"));
    }
    if (MODE("hammer")) {
        uint64_t sum = 0;
        for (size_t i = 0; i < (size_t)NUMBER(2); i++) {
            size_t *block = after(8 + i % 4000);
            *block = i;
            sum += *(size_t *)keep(block);
            free(block);
        }
        printf("%ju\n", (uintmax_t)sum);
    }
    return !after(2003);
}
