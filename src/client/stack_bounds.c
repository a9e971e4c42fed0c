#include "client/stack_bounds.h"

#include <dlfcn.h>
#include <signal.h>

#include "client/system_x86_64.h"
#include "client/thread.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the loader's name
extern void *__libc_stack_end;

static size_t descriptor_size; // of glibc's struct pthread; 0 if unknown
static size_t tls_size;        // what lies between a new thread's stack and its descriptor

void stack_bounds_start(void)
{
    // Both are glibc's word to debuggers and sanitizers. Without them we copy more, not less.
    const uint32_t *size_for_debuggers = dlsym(RTLD_DEFAULT, "_thread_db_sizeof_pthread");
    void (*get_static_tls)(size_t *, size_t *) = dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info");
    if (!size_for_debuggers || !get_static_tls)
        return;
    size_t size_with_descriptor = 0, alignment = 0;
    get_static_tls(&size_with_descriptor, &alignment);
    descriptor_size = *size_for_debuggers;
    if (size_with_descriptor > descriptor_size + alignment)
        tls_size = size_with_descriptor - descriptor_size - alignment;
}

// glibc puts a thread's descriptor at the end of its stack block, and in it the block's address
// and size, side by side. Their offset varies with the version, but only they enclose the
// descriptor so closely. The main thread has no such block.
static bool find_thread_block(void)
{
    // The lowest address rules out a thread id that is followed by a pointer into the descriptor.
    enum {
        LARGEST_END_GAP = 64 << 10,
        SMALLEST_STACK = 16 << 10,
        LOWEST_ADDRESS = 1 << 20
    };
    uintptr_t self = system_thread_pointer();
    size_t size = descriptor_size ? descriptor_size : SYSTEM_PAGE_SIZE - self % SYSTEM_PAGE_SIZE;
    const uintptr_t *words = (const uintptr_t *)self;
    for (size_t i = 0; i + 1 < size / sizeof *words; i++) {
        uintptr_t start = words[i], end = start + words[i + 1];
        if (start >= LOWEST_ADDRESS && start < self - tls_size && end >= self + size &&
            end - self < LARGEST_END_GAP && end - start >= SMALLEST_STACK) {
            client_thread.stack_low = start;
            client_thread.stack_top = self - tls_size;
            return true;
        }
    }
    return false;
}

// The main stack grows, and has a gap below it that the kernel keeps free. So an address lies in
// it exactly if there is no hole between the two, which msync tells.
static bool main_stack_reaches(uintptr_t address)
{
    const uintptr_t largest_stack = (uintptr_t)1 << 36;
    uintptr_t page = address - address % SYSTEM_PAGE_SIZE;
    if (client_thread.stack_top - address > largest_stack ||
        SYSTEM_CALL(SYS_msync, page, client_thread.stack_low - page, MS_ASYNC) != 0)
        return false;
    client_thread.stack_low = page;
    return true;
}

bool stack_is_own(uintptr_t address)
{
    uintptr_t main_top = (uintptr_t)__libc_stack_end;
    if (UNLIKELY(!client_thread.stack_top) && !find_thread_block())
        client_thread.stack_low = client_thread.stack_top = main_top;
    if (address > client_thread.stack_top)
        return false;
    return address >= client_thread.stack_low ||
           (client_thread.stack_top == main_top && main_stack_reaches(address));
}

bool stack_is_alternate(void)
{
    stack_t stack = {0};
    return SYSTEM_CALL(SYS_sigaltstack, NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}

// The kernel's frame is near the top, under the vector registers, and names the stack that it is
// on.
static uintptr_t find_interrupted_sp(const stack_t *stack, uintptr_t lowest)
{
    enum {
        LARGEST_FRAME = 32 << 10
    };
    uintptr_t top = (uintptr_t)stack->ss_sp + stack->ss_size;
    for (uintptr_t at = (top - offsetof(ucontext_t, uc_sigmask)) & ~(uintptr_t)15;
         at >= lowest && top - at < LARGEST_FRAME; at -= 16) {
        const ucontext_t *context = (const void *)at;
        if (context->uc_stack.ss_sp == stack->ss_sp &&
            context->uc_stack.ss_size == stack->ss_size && !context->uc_link)
            return system_interrupted_sp(context);
    }
    return 0;
}

uintptr_t stack_alternate_top(uintptr_t address, uintptr_t *interrupted_at)
{
    stack_t stack = {0};
    if (SYSTEM_CALL(SYS_sigaltstack, NULL, &stack) != 0 || (stack.ss_flags & SS_DISABLE) ||
        address - (uintptr_t)stack.ss_sp >= stack.ss_size)
        return 0;
    *interrupted_at = find_interrupted_sp(&stack, address);
    return (uintptr_t)stack.ss_sp + stack.ss_size;
}
