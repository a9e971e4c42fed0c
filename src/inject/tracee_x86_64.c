#include "inject/tracee.h"

#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "inject/signal_frame_x86_64.h"

#define PATIENCE_NS (10 * NS_PER_SECOND)
#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)

// The kernel's own codes for a call that is to be made again.
enum {
    RESTART_FIRST = -512,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_WHERE_IT_STOPPED = -516
};

enum trait {
    WAITS = 1,
    FAILS_WHEN_STOPPED = 2, // with EINTR, if it has a timeout; see signal(7)
    ONLY_IF_BLOCKED = 4,    // malloc reads /proc with its lock held
    MAY_END_EARLY = 8,      // a stop makes it return what it has done so far
};

static unsigned traits_of(int64_t number, uint64_t second_argument)
{
    switch (number) {
    case SYS_futex: // a lock is waited for without a bit set, and a condition with one
        return (second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? WAITS : 0;
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_msgrcv:
    case SYS_flock:
    case SYS_sched_yield:
        return WAITS;
    case SYS_read:
    case SYS_readv:
        return WAITS | FAILS_WHEN_STOPPED | ONLY_IF_BLOCKED;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_accept:
    case SYS_accept4:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
        return WAITS | FAILS_WHEN_STOPPED;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_connect:
        return WAITS | FAILS_WHEN_STOPPED | MAY_END_EARLY;
    default:
        return 0;
    }
}

enum tracee_preference tracee_preference_of(const char *line)
{
    char *next;
    int64_t number = strtoll(line, &next, 10);
    if (next == line || number < 0)
        return TRACEE_RUNNING;
    strtoull(next, &next, 16);
    unsigned traits = traits_of(number, strtoull(next, NULL, 16));
    if (!(traits & WAITS) || (traits & MAY_END_EARLY))
        return TRACEE_UNSUITABLE;
    return traits & FAILS_WHEN_STOPPED ? TRACEE_TIMED : TRACEE_IDLE;
}

static bool is_to_restart(const struct user_regs_struct *registers)
{
    return (int64_t)registers->orig_rax >= 0 && (int64_t)registers->rax <= RESTART_FIRST &&
           (int64_t)registers->rax >= RESTART_WHERE_IT_STOPPED;
}

bool tracee_is_between_jobs(const struct tracee *tracee)
{
    unsigned traits = traits_of((int64_t)tracee->registers.orig_rax, tracee->registers.rsi);
    return (traits & WAITS) && (!(traits & ONLY_IF_BLOCKED) || is_to_restart(&tracee->registers));
}

// The thread stops at each of its system calls, and mostly sooner than an idle CPU would wake.
// After that, SIGCHLD, if the caller has it blocked, ends a nap early.
static struct error *wait_for_stop(const struct tracee *tracee, int *status)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (int64_t start_ns = clock_now_ns(), waited_ns = 0; waited_ns < PATIENCE_NS;
         waited_ns = clock_now_ns() - start_ns) {
        pid_t result = waitpid(tracee->tid, status, __WALL | WNOHANG);
        if (result > 0 && WIFSTOPPED(*status))
            return NULL;
        if (result != 0) {
            errno = ESRCH;
            return error_from_errno("its thread %d has exited", tracee->tid);
        }
        if (waited_ns >= 300 * NS_PER_US)
            sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = NS_PER_MS});
    }
    errno = ETIMEDOUT;
    return error_from_errno("its thread %d does not respond", tracee->tid);
}

// The signal that a stop is to deliver, or 0.
static int signal_of(int status)
{
    return status >> 16 || WSTOPSIG(status) == SYSTEM_CALL_STOP ? 0 : WSTOPSIG(status);
}

static bool set_registers(const struct tracee *tracee, const struct user_regs_struct *registers)
{
    return ptrace(PTRACE_SETREGS, tracee->tid, NULL, registers) == 0;
}

struct error *tracee_stop(struct tracee *tracee, bool *is_stopped)
{
    int status;
    *is_stopped = false;
    if (ptrace(PTRACE_SEIZE, tracee->tid, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return errno == ESRCH ? NULL : error_from_errno("ptrace was refused");
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
    struct error *err = wait_for_stop(tracee, &status);
    if (err && err->system_code != ESRCH)
        return err;
    error_destroy(err);
    struct user_regs_struct *registers = &tracee->registers;
    if (err || ptrace(PTRACE_GETREGS, tracee->tid, NULL, registers) != 0)
        return NULL;
    // Now only a handler makes it fail, as it would have without us.
    if ((int64_t)registers->rax == -EINTR &&
        (traits_of((int64_t)registers->orig_rax, registers->rsi) & FAILS_WHEN_STOPPED)) {
        registers->rax = (uint64_t)RESTART_UNLESS_HANDLED;
        set_registers(tracee, registers);
    }
    *is_stopped = status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) == SIGTRAP;
    if (*is_stopped)
        return NULL;
    ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)signal_of(status));
    return signal_of(status) ? NULL : error_create("it is stopped; SIGCONT lets it go on");
}

bool tracee_read(const struct tracee *tracee, uint64_t address, void *data, size_t size)
{
    return pread(tracee->memory_fd, data, size, (off_t)address) == (ssize_t)size;
}

bool tracee_write(const struct tracee *tracee, uint64_t address, const void *data, size_t size)
{
    return pwrite(tracee->memory_fd, data, size, (off_t)address) == (ssize_t)size;
}

static bool save_state(struct tracee *tracee)
{
    enum {
        LARGEST_STATE = 64 << 10
    };
    struct iovec state = {buffer_reserve(&tracee->vector_state, LARGEST_STATE), LARGEST_STATE};
    bool is_saved = ptrace(PTRACE_GETREGSET, tracee->tid, (long)NT_X86_XSTATE, &state) == 0 &&
                    ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof tracee->signal_mask,
                           &tracee->signal_mask) == 0;
    tracee->vector_state.size = state.iov_len;
    return is_saved;
}

// After an earlier stop the kernel shows only restart_syscall, with the first call's arguments.
static uint64_t find_restarted_call(const struct tracee *tracee)
{
    enum {
        MOVE_TO_EAX = 0xb8
    };
    static const unsigned char numbers[] = {SYS_clock_nanosleep, SYS_nanosleep, SYS_poll,
                                            SYS_futex};
    unsigned char code[48] = {0};
    tracee_read(tracee, tracee->registers.rip - sizeof code, code, sizeof code);
    for (size_t at = sizeof code - 7; at > 0; at--)
        if (code[at] == MOVE_TO_EAX && memchr(numbers, code[at + 1], sizeof numbers) &&
            !memcmp(code + at + 2, "\0\0", 3))
            return code[at + 1];
    return SYS_futex; // the only one that libc leaves its callers to make through syscall()
}

// A signal frame cannot hold a call that is half made, so it steps back to make the call again.
static struct user_regs_struct registers_to_resume_with(const struct tracee *tracee)
{
    enum {
        SYSCALL_SIZE = 2
    };
    struct user_regs_struct registers = tracee->registers;
    if (is_to_restart(&registers)) {
        registers.rax = registers.orig_rax == SYS_restart_syscall ? find_restarted_call(tracee)
                                                                  : registers.orig_rax;
        registers.rip -= SYSCALL_SIZE;
    }
    return registers;
}

// Runs until it is about to return through the frame, and makes it come to that point again
// instead.
static struct error *run_to_return(const struct tracee *tracee, uint64_t frame,
                                   int64_t *system_result)
{
    for (int status = SYSTEM_CALL_STOP << 8;;) {
        struct user_regs_struct now;
        ptrace(PTRACE_SYSCALL, tracee->tid, NULL, (long)signal_of(status));
        TRY(wait_for_stop(tracee, &status));
        if (WSTOPSIG(status) != SYSTEM_CALL_STOP ||
            ptrace(PTRACE_GETREGS, tracee->tid, NULL, &now) != 0)
            continue;
        if (now.orig_rax != SYS_rt_sigreturn || now.rsp != frame + sizeof(uint64_t)) {
            *system_result = (int64_t)now.rax;
            continue;
        }
        now.orig_rax = UINT64_MAX;
        now.rip = tracee->return_stub;
        set_registers(tracee, &now);
        return NULL;
    }
}

struct error *tracee_call(struct tracee *tracee, const struct tracee_call *call,
                          int64_t *system_result)
{
    enum {
        RED_ZONE = 128,
        DIRECTION_FLAG = 1 << 10
    };
    // A handler could call malloc, or never return. Only what a fault raises stays as it was.
    const uint64_t faults = 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGILL - 1) |
                            1 << (SIGFPE - 1) | 1 << (SIGTRAP - 1) | 1U << (SIGSYS - 1);
    if (!tracee->has_called && !save_state(tracee))
        return error_from_errno("cannot read the state of its thread %d", tracee->tid);
    struct user_regs_struct registers = registers_to_resume_with(tracee);
    AUTO(buffer_destroy) struct buffer bytes = {0};
    uint64_t frame =
        signal_frame_build(&(struct signal_frame){tracee->return_stub, &registers,
                                                  tracee->signal_mask, &tracee->vector_state},
                           call->stack ? call->stack : registers.rsp - RED_ZONE, &bytes);
    if (!tracee_write(tracee, frame, bytes.data, bytes.size))
        return error_from_errno("cannot write to the stack of its thread %d", tracee->tid);

    unsigned long long *parameters[] = {&registers.rdi, &registers.rsi, &registers.rdx,
                                        &registers.rcx, &registers.r8,  &registers.r9};
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        *parameters[i] = call->arguments[i];
    registers.rip = call->function;
    registers.rsp = frame;
    registers.rax = 0;
    registers.orig_rax = UINT64_MAX; // or the kernel would step back to restart a system call
    registers.eflags &= ~(unsigned long long)DIRECTION_FLAG;
    if (!set_registers(tracee, &registers))
        return error_from_errno("cannot set the registers of its thread %d", tracee->tid);
    tracee->has_called = true;
    uint64_t mask = tracee->signal_mask | ~faults;
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask);
    struct error *err = run_to_return(tracee, frame, system_result);
    // From the middle of a call, only its own frame can take it back.
    tracee->is_astray = err != NULL;
    return err;
}

// The kernel decides about restarting a system call after this kind of stop, and not after others.
static bool stop_as_for_signal(const struct tracee *tracee, bool is_running)
{
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
    for (int status = SYSTEM_CALL_STOP << 8; status >> 16 != PTRACE_EVENT_STOP;
         is_running = false) {
        if (!is_running)
            ptrace(PTRACE_CONT, tracee->tid, NULL, (long)signal_of(status));
        struct error *err = wait_for_stop(tracee, &status);
        error_destroy(err);
        if (err)
            return false;
        if (status >> 16 != PTRACE_EVENT_STOP) // any stop uses the request up
            ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
    }
    return true;
}

void tracee_release(struct tracee *tracee)
{
    if (tracee->has_called && stop_as_for_signal(tracee, tracee->is_astray) && !tracee->is_astray) {
        struct iovec state = {tracee->vector_state.data, tracee->vector_state.size};
        // The registers last: until then, the frame would put everything right.
        if (ptrace(PTRACE_SETREGSET, tracee->tid, (long)NT_X86_XSTATE, &state) == 0 &&
            ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof tracee->signal_mask,
                   &tracee->signal_mask) == 0)
            set_registers(tracee, &tracee->registers);
    }
    ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL);
    buffer_destroy(&tracee->vector_state);
    tracee->has_called = tracee->is_astray = false;
}
