#include "inject/obstacles.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/status.h"
#include "inject/seccomp_filter.h"

static bool may_trace_anything(void)
{
    AUTO(buffer_destroy) struct buffer status = {0};
    status_read(getpid(), getpid(), &status);
    const char *capabilities = status_field(&status, "CapEff");
    return capabilities && strtoull(capabilities, NULL, 16) >> CAP_SYS_PTRACE & 1;
}

struct error *obstacles_check_policy(void)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    long scope = file_try_read("/proc/sys/kernel/yama/ptrace_scope", &text)
                     ? strtol(buffer_text(&text), NULL, 10)
                     : 0;
    if (scope == 3)
        return error_create(
            "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot");
    if (scope && !may_trace_anything())
        return error_create(
            "kernel.yama.ptrace_scope is %ld; run as root, or `sysctl kernel.yama.ptrace_scope=0`",
            scope);
    return NULL;
}

struct error *obstacles_explain(pid_t pid, struct error *refusal)
{
    if (refusal->system_code != EPERM && refusal->system_code != EACCES)
        return refusal;
    error_destroy(refusal);
    AUTO(buffer_destroy) struct buffer status = {0};
    status_read(pid, pid, &status);
    AUTO_FREE char *memory = string_format("/proc/%d/mem", pid);
    struct stat owner = {0};
    stat(memory, &owner);
    long tracer = status_number(&status, "TracerPid", 0), user = status_number(&status, "Uid", 0);
    if (tracer)
        return error_create("ptrace was refused, because process %ld is tracing it already",
                            tracer);
    if (!may_trace_anything() && user != (long)getuid())
        return error_create("ptrace was refused, because it belongs to user %ld; run as that user, "
                            "or as root with CAP_SYS_PTRACE",
                            user);
    if (!may_trace_anything() && owner.st_uid != getuid())
        return error_create(
            "ptrace was refused, because it is not dumpable (PR_SET_DUMPABLE, or fs.suid_dumpable "
            "after a change of user); run as root with CAP_SYS_PTRACE");
    struct error *policy = obstacles_check_policy();
    return policy
               ? error_wrap(policy, "ptrace was refused")
               : error_create(
                     "ptrace was refused, by a seccomp filter, a security module or capabilities "
                     "that it has and we lack; in Docker, --cap-add SYS_PTRACE allows it");
}

// Sets `*is_readable` false if the filters are withheld, as they are from anyone but root.
static const char *first_fatal_call(pid_t tid, bool *is_readable)
{
#define CALL(name)                                                                                 \
    {                                                                                              \
        SYS_##name, #name                                                                          \
    }
    static const struct {
        int number;
        const char *name;
    } calls[] = {CALL(mmap),          CALL(munmap),
                 CALL(mprotect),      CALL(madvise),
                 CALL(msync),         CALL(openat),
                 CALL(read),          CALL(close),
                 CALL(newfstatat),    CALL(memfd_create),
                 CALL(ftruncate),     CALL(fcntl),
                 CALL(prlimit64),     CALL(readlink),
                 CALL(getcwd),        CALL(getpid),
                 CALL(gettid),        CALL(ppoll),
                 CALL(clock_gettime), CALL(sigaltstack),
                 CALL(rt_sigreturn),  CALL(process_vm_readv),
                 CALL(prctl),         CALL(socket),
                 CALL(timer_create)};
    struct sock_filter program[BPF_MAXINSNS];
    long index = 0;
    for (long size; (size = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, program)) > 0; index++)
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            if (seccomp_filter_is_fatal(program, (size_t)size,
                                        &(struct seccomp_data){.nr = calls[i].number,
                                                               .arch = AUDIT_ARCH_X86_64,
                                                               .args = {1}}))
                return calls[i].name;
    *is_readable = index > 0;
    return NULL;
}

struct error *obstacles_check_thread(pid_t pid, pid_t tid, bool trusts_filters)
{
    AUTO(buffer_destroy) struct buffer status = {0}, ours = {0};
    status_read(pid, tid, &status);
    const char *features = status_field(&status, "x86_Thread_features");
    if (features && strncmp(features, "shstk", strlen("shstk")) == 0)
        return error_create(
            "it runs with a shadow stack, on which no call can be made from outside");
    long mode = status_number(&status, "Seccomp", 0);
    if (mode == SECCOMP_MODE_STRICT)
        return error_create("it is in seccomp's strict mode");
    if (!mode || trusts_filters)
        return NULL;
    bool is_readable = true;
    const char *fatal = first_fatal_call(tid, &is_readable);
    if (fatal)
        return error_create(
            "its seccomp filter would kill it for calling %s, which the profiler may do", fatal);
    // In a container, it has the filter that we live with too.
    status_read(getpid(), getpid(), &ours);
    if (is_readable ||
        status_number(&status, "Seccomp_filters", 1) <= status_number(&ours, "Seccomp_filters", 0))
        return NULL;
    return error_create(
        "it has a seccomp filter that might kill it for the profiler's system calls, and "
        "that only root can read; --force takes the risk");
}
