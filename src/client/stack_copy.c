#include "client/stack_copy.h"

#include <sys/uio.h>

#include "client/channel.h"
#include "client/lines_x86_64.h"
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
    for (size_t first = 0; first < stack->line_count; first += 64) {
        size_t left = stack->line_count - first, skipped = first * RING_LINE_SIZE;
        uint64_t bits =
            lines_differing(source - skipped, mirror - skipped, left < 64 ? (unsigned)left : 64);
        for (*bitmap++ = bits; bits; bits &= bits - 1, next += RING_LINE_SIZE) {
            size_t depth = skipped + ((size_t)__builtin_ctzll(bits) + 1) * RING_LINE_SIZE;
            // One reading for both: other threads may be writing to our stack.
            struct line_bytes line = line_load(source - depth);
            atomic_signal_fence(memory_order_seq_cst);
            line_store(mirror - depth, line);
            line_store(next, line);
        }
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
        line_store(out + offset, line_load((const void *)(low + offset)));
    return size;
}
