#include "client/timer_stack.h"

#include <errno.h>
#include <signal.h>

#include "client/system_x86_64.h"

// A handler of the program's that asks for an alternate stack lands here too, so be generous.
enum {
    STACK_SIZE = 256 << 10,
    MAPPING_SIZE = STACK_SIZE + SYSTEM_PAGE_SIZE
};

static __thread char *mapping __attribute__((tls_model("initial-exec")));

static bool is_ours(const stack_t *stack)
{
    return mapping && stack->ss_sp == mapping + SYSTEM_PAGE_SIZE;
}

static void use_ours_if_none(void)
{
    stack_t current = {0}, ours = {.ss_sp = mapping + SYSTEM_PAGE_SIZE, .ss_size = STACK_SIZE};
    if (SYSTEM_CALL(SYS_sigaltstack, NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        SYSTEM_CALL(SYS_sigaltstack, &ours, NULL);
}

void timer_stack_install(void)
{
    if (!mapping && (mapping = system_map(MAPPING_SIZE, -1)))
        SYSTEM_CALL(SYS_mprotect, mapping, SYSTEM_PAGE_SIZE, PROT_NONE);
    if (mapping)
        use_ours_if_none();
}

void timer_stack_remove(void)
{
    stack_t current = {0}, none = {.ss_flags = SS_DISABLE};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &current);
    if (!mapping || (is_ours(&current) && SYSTEM_CALL(SYS_sigaltstack, &none, NULL) != 0))
        return;
    SYSTEM_CALL(SYS_munmap, mapping, MAPPING_SIZE);
    mapping = NULL;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
EXPORT int sigaltstack(const stack_t *wanted, stack_t *previous)
{
    long result = SYSTEM_CALL(SYS_sigaltstack, wanted, previous);
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    if (previous && is_ours(previous))
        *previous = (stack_t){.ss_flags = SS_DISABLE};
    if (wanted && mapping)
        use_ours_if_none();
    return 0;
}
