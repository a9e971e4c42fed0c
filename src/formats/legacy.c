#include "formats/legacy.h"

#include <math.h>

#include "formats/limits.h"
#include "profile/health.h"

void legacy_destroy(struct legacy *legacy)
{
    map_destroy(&legacy->location_by_address);
}

void legacy_push_address(struct legacy *legacy, uint64_t address)
{
    uint32_t index = map_get(&legacy->location_by_address, address);
    if (index == MAP_NONE) {
        index = (uint32_t)VECTOR_PUSH(&legacy->profile->locations,
                                      {.address = address, .mapping = PROFILE_NONE});
        map_put(&legacy->location_by_address, address, index);
    }
    VECTOR_PUSH(&legacy->profile->stacks, index);
}

struct error *legacy_add_sample(struct legacy *legacy, const struct text_lines *lines,
                                const char *addresses, bool lowers_callers, bool lowers_leaf)
{
    size_t first = legacy->profile->stacks.count;
    for (size_t depth = 0; *(addresses += strspn(addresses, " \t")); depth++) {
        uint64_t address;
        if (strncmp(addresses, "0x", 2) != 0 || !scan_hex(&addresses, &address))
            return text_lines_fault(lines, "a stack holds something other than addresses");
        if (depth == LIMIT_STACK_DEPTH)
            return text_lines_fault(lines, LIMIT_STACK_DEPTH_CAUSE);
        legacy_push_address(legacy, address - (depth ? lowers_callers : lowers_leaf));
    }
    profile_add_sample(legacy->profile, first);
    return NULL;
}

int64_t *legacy_newest_values(const struct legacy *legacy)
{
    const struct profile *profile = legacy->profile;
    return profile_values(profile, &profile->samples.items[profile->samples.count - 1]);
}

void legacy_drop_second_frame(struct profile *profile, struct sample *sample)
{
    uint32_t *stack = profile->stacks.items + sample->first_location;
    stack[1] = stack[0];
    sample->first_location++;
    sample->depth--;
}

void legacy_note_incomplete(struct profile *profile)
{
    health_add_to_profile(&(struct health){.incomplete_files = 1}, profile);
}

void legacy_set_period(struct profile *profile, const char *type, const char *unit, int64_t period)
{
    profile->period_type.type = profile_intern(profile, type);
    profile->period_type.unit = profile_intern(profile, unit);
    profile->period = period;
}

void legacy_drop_repeated_leaves(struct profile *profile)
{
    VECTOR_EACH (sample, &profile->samples) {
        const uint32_t *stack = profile_stack(profile, sample);
        if (sample->depth > 1 && profile->locations.items[stack[0]].address ==
                                     profile->locations.items[stack[1]].address + 1)
            legacy_drop_second_frame(profile, sample);
    }
}

void legacy_unsample(int64_t *count, int64_t *bytes, int64_t period)
{
    if (*count == 0 || *bytes == 0)
        *count = *bytes = 0;
    if (*count == 0 || period <= 1)
        return;
    double scale = 1 / (1 - exp(-((double)*bytes / (double)*count) / (double)period));
    *count = value_from_double((double)*count * scale);
    *bytes = value_from_double((double)*bytes * scale);
}

void legacy_drop_allocator_frames(struct profile *profile)
{
    profile->drop_frames = profile_intern(
        profile,
        "(tc_)?(malloc|calloc|realloc|free|cfree|memalign|posix_memalign|valloc|pvalloc)|"
        "do_memalign|__posix_memalign|tcmalloc::.*|tc_(new|delete)(array)?|tc_new(array)?_nothrow|"
        "malloc_zone_(malloc|calloc|valloc|realloc|memalign|free)|runtime\\..*|BaseArena::.*|"
        "(::)?do_malloc(_pages|_no_errno)?|DoSampledAllocation|MallocedMemBlock::MallocedMemBlock|"
        "_M_allocate|__builtin_(vec_)?(new|delete)|__libc_malloc|cpp_alloc|operator new(\\[\\])?|"
        "(__gnu_cxx::new_allocator::|__malloc_alloc_template::|simple_alloc::)?allocate");
    profile->keep_frames = profile_intern(profile, "runtime\\.(panic|reflectcall|call[0-9]*)");
}

void legacy_drop_lock_frames(struct profile *profile)
{
    profile->drop_frames = profile_intern(
        profile,
        "((base::)?(RecordLock|SubmitMutex|SubmitSpinLock)ProfileData|"
        "((base::)?Mutex::)?(AwaitCommon|Unlock|ReaderUnlock)|((base::)?MutexLock::)?~MutexLock|"
        "(SpinLock::)?(Unlock|SlowUnlock)|(SpinLockHolder::)?~SpinLockHolder).*");
}

void legacy_drop_profiler_frames(struct profile *profile)
{
    profile->drop_frames = profile_intern(
        profile,
        "ProfileData::(Add|prof_handler)|CpuProfiler::prof_handler|__pthread_sighandler|__restore");
}
