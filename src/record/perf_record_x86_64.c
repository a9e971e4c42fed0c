#include "record/perf_record.h"

static void split_chain(const uint64_t *chain, size_t count, struct perf_sample *sample)
{
    size_t *counting = NULL;
    for (size_t i = 0; i < count; i++) {
        if (chain[i] == (uint64_t)PERF_CONTEXT_KERNEL) {
            sample->kernel_chain = chain + i + 1;
            counting = &sample->kernel_count;
        } else if (chain[i] == (uint64_t)PERF_CONTEXT_USER) {
            sample->user_chain = chain + i + 1;
            counting = &sample->user_count;
        } else if (counting) {
            ++*counting;
        }
    }
}

void perf_sample_parse(const struct perf_sample_head *head, size_t size, struct perf_sample *sample)
{
    enum {
        FLAGS_POSITION = 9
    };
    static const unsigned order[] = {REGISTER_AX, REGISTER_BX, REGISTER_CX,
                                     REGISTER_DX, REGISTER_SI, REGISTER_DI,
                                     REGISTER_BP, REGISTER_SP, REGISTER_IP};
    *sample = (struct perf_sample){0};
    const uint64_t *next = (const uint64_t *)(head + 1);
    split_chain(next, head->chain_count, sample);
    next += head->chain_count;
    uint64_t abi = *next++;
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;

    sample->has_registers = true;
    for (size_t i = 0; i < FLAGS_POSITION; i++)
        sample->registers.values[order[i]] = next[i];
    sample->flags = next[FLAGS_POSITION];
    for (size_t i = 0; i < 8; i++)
        sample->registers.values[REGISTER_R8 + i] = next[FLAGS_POSITION + 1 + i];
    sample->registers.known = REGISTERS_ALL;

    const unsigned char *stack = (const unsigned char *)(next + PERF_RECORD_REGISTERS + 1);
    size_t stack_size = size - (size_t)(stack - (const unsigned char *)head);
    // A 32-bit program's stack would be misread.
    sample->stack = (struct machine_stack){.data = stack,
                                           .address = sample->registers.values[REGISTER_SP],
                                           .size = abi == PERF_SAMPLE_REGS_ABI_64 ? stack_size : 0,
                                           0};
}
