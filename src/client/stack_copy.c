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

// From the line that holds `lowest`. Rounding up to a line stays within the page.
static size_t whole_lines(uintptr_t lowest, uintptr_t top)
{
    return (top + RING_LINE_SIZE - 1) / RING_LINE_SIZE * RING_LINE_SIZE -
           (lowest - lowest % RING_LINE_SIZE);
}

void stack_plan(uintptr_t lowest, struct stack_plan *plan)
{
    // What is left of a record beside its fixed part and a bitmap.
    size_t largest = ring_max_record_size(client_settings.capacity) - 2048, alternate_size = 0;
    uintptr_t interrupted_at = 0, alternate_address = lowest - lowest % RING_LINE_SIZE;
    uintptr_t top = stack_is_own(lowest) ? client_thread.stack_top
                                         : stack_alternate_top(lowest, &interrupted_at);
    // A handler's callers are on the stack that its signal interrupted.
    if (UNLIKELY(interrupted_at) && whole_lines(lowest, top) < largest / 2 &&
        stack_is_own(interrupted_at)) {
        alternate_size = whole_lines(lowest, top);
        largest -= alternate_size;
        lowest = interrupted_at;
        top = client_thread.stack_top;
    }
    uintptr_t low = lowest - lowest % RING_LINE_SIZE;
    size_t size = top ? whole_lines(lowest, top) : GUESSED_SIZE;
    bool use_mirror = top && size <= RING_MIRROR_SIZE && size <= largest;
    if (size > largest)
        size = largest;
    plan->stack = (struct ring_stack){
        .top = low + size,
        .line_count = (uint32_t)(size / RING_LINE_SIZE),
        .mirror =
            use_mirror ? (uint16_t)((top * HASH_GOLDEN >> 32) % RING_MIRRORS) : RING_NO_MIRROR,
        .is_guess = !top,
        .alternate_address = alternate_address,
        .alternate_line_count = alternate_size / RING_LINE_SIZE,
    };
    plan->max_size =
        alternate_size + size + (use_mirror ? (plan->stack.line_count + 63) / 64 * 8 : 0);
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

static size_t copy_whole(uintptr_t low, size_t size, unsigned char *out)
{
    for (size_t offset = 0; offset < size; offset += RING_LINE_SIZE)
        line_store(out + offset, line_load((const void *)(low + offset)));
    return size;
}

size_t stack_copy(const struct stack_plan *plan, struct ring_stack *stack, unsigned char *out)
{
    const struct ring_stack *planned = &plan->stack;
    *stack = *planned;
    size_t written =
        copy_whole(planned->alternate_address, planned->alternate_line_count * RING_LINE_SIZE, out);
    if (planned->mirror != RING_NO_MIRROR)
        return written + copy_differences(planned, out + written);

    size_t size = (size_t)planned->line_count * RING_LINE_SIZE;
    uintptr_t low = planned->top - size;
    if (!planned->is_guess)
        return written + copy_whole(low, size, out + written);
    size = copy_through_kernel(low, size, out);
    stack->top = low + size;
    stack->line_count = (uint32_t)(size / RING_LINE_SIZE);
    return size;
}
