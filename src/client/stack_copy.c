#include "client/stack_copy.h"

#include <sys/uio.h>

#include "client/channel.h"
#include "client/settings.h"
#include "client/stack_bounds.h"

// How much to try of a stack whose end is unknown, such as a coroutine's.
enum {
    GUESSED_SIZE = 64 << 10
};

void stack_plan(uintptr_t lowest, struct stack_plan *plan)
{
    uintptr_t low = lowest - lowest % RING_LINE_SIZE;
    uintptr_t top = stack_is_own(lowest) ? client_thread.stack_top : stack_alternate_top(lowest);
    plan->may_fault = !top;
    // Rounding up to a line stays within the page.
    size_t size =
        top ? (top - low + RING_LINE_SIZE - 1) / RING_LINE_SIZE * RING_LINE_SIZE : GUESSED_SIZE;

    // What is left of a record beside its fixed part and a bitmap.
    size_t largest = ring_max_record_size(client_settings.capacity) - 2048;
    bool use_mirror = top && size <= RING_MIRROR_SIZE && size <= largest;
    if (size > largest)
        size = largest;
    plan->stack = (struct ring_stack){
        .top = low + size,
        .line_count = (uint32_t)(size / RING_LINE_SIZE),
        .mirror = use_mirror ? (uint32_t)(top * HASH_GOLDEN >> 32) % RING_MIRRORS : RING_NO_MIRROR,
    };
    plan->max_size = size + (use_mirror ? (plan->stack.line_count + 63) / 64 * 8 : 0);
}

static size_t copy_differences(const struct ring_stack *stack, unsigned char *out)
{
    const unsigned char *source = (const unsigned char *)stack->top;
    unsigned char *mirror = client_channel->mirrors + (stack->mirror + 1UL) * RING_MIRROR_SIZE;
    uint64_t *bitmap = (uint64_t *)out;
    unsigned char *next = out + (stack->line_count + 63UL) / 64 * 8;
    for (uint32_t left = stack->line_count; left;) {
        uint32_t count = left < 64 ? left : 64;
        uint64_t bits = 0;
        for (uint32_t i = 0; i < count; i++) {
            source -= RING_LINE_SIZE;
            mirror -= RING_LINE_SIZE;
            // Read once: other threads may be writing to our stack.
            struct system_line line = system_line_load(source);
            if (system_line_equal(line, system_line_load(mirror)))
                continue;
            system_line_store(mirror, line);
            system_line_store(next, line);
            next += RING_LINE_SIZE;
            bits |= UINT64_C(1) << i;
        }
        *bitmap++ = bits;
        left -= count;
    }
    return (size_t)(next - out);
}

// Stops at the first page that cannot be read, where a copy of our own would raise a signal.
static size_t copy_through_kernel(uintptr_t low, size_t size, unsigned char *out)
{
    struct iovec to = {out, size}, from = {(void *)low, size};
    long copied = SYSTEM_CALL(SYS_process_vm_readv, SYSTEM_CALL(SYS_gettid), &to, 1, &from, 1, 0);
    if (copied > 0)
        return (size_t)copied / RING_LINE_SIZE * RING_LINE_SIZE;
    channel_note_error(RING_ERROR_INVALID_STACK_BOUNDS);
    return 0;
}

size_t stack_copy(const struct stack_plan *plan, struct ring_stack *stack)
{
    unsigned char *out = (unsigned char *)(stack + 1);
    *stack = plan->stack;
    if (plan->stack.mirror != RING_NO_MIRROR)
        return copy_differences(&plan->stack, out);

    size_t size = plan->max_size;
    uintptr_t low = plan->stack.top - size;
    if (plan->may_fault) {
        size = copy_through_kernel(low, size, out);
        *stack = (struct ring_stack){low + size, (uint32_t)(size / RING_LINE_SIZE), RING_NO_MIRROR};
        return size;
    }
    for (size_t offset = 0; offset < size; offset += RING_LINE_SIZE)
        system_line_store(out + offset, system_line_load((const void *)(low + offset)));
    return size;
}
