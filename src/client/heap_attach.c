// The heap client's part in attaching.
#include "client/address_set.h"
#include "client/allocator.h"
#include "client/attach.h"
#include "client/diversions.h"
#include "client/hooks.h"
#include "client/loader_gate.h"
#include "client/sampler.h"

static bool prepare(uint32_t *blind_spots)
{
    allocator_start_late();
    *blind_spots = allocator_is_in_front() ? 0 : RING_HELLO_OWN_MALLOC;
    // With a malloc of its own, the program has only its named heaps to show.
    if (allocator_is_in_front()) {
        hooks_divert();
        hooks_cxx_divert();
    }
    hooks_exec_divert();
    hooks_named_divert();
    diversions_add("dl_iterate_phdr", loader_gate_hook);
    return true;
}

const struct attach_steps attach_steps = {
    .telltale = "execve",
    .prepare = prepare,
    .diverted = hooks_cxx_probe,
    .begin = sampler_begin_recording,
    .end = address_set_clear,
};
