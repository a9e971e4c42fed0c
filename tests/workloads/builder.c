// Writes profiles through the public builder, as a language runtime would.
#include <trueprof/profile.h>

#include "workload.h"

// Function, location and stack all have this identity.
static struct trueprof_stack define(struct trueprof_profile *profile, const uint64_t *identity,
                                    const char *name)
{
    CHECK(!trueprof_profile_has_location(profile, *identity));
    CHECK(trueprof_profile_add_function(profile, *identity, name, name, NULL, 0));
    CHECK(trueprof_profile_add_location(profile, *identity, 0,
                                        &(struct trueprof_line){*identity, 7}, 1));
    CHECK(trueprof_profile_has_location(profile, *identity));
    return (struct trueprof_stack){identity, 1, NULL, 0};
}

static void finish(struct trueprof_profile *profile, const char *path)
{
    if (!trueprof_profile_write(profile, path))
        printf("%s: %s\n", path, trueprof_profile_error(profile));
    trueprof_profile_destroy(profile);
}

int main(void)
{
    static const uint64_t ids[] = {0, UINT64_MAX, 2, 3};
    struct trueprof_profile *profile = trueprof_profile_create_heap(524288, 0);
    struct trueprof_stack first = define(profile, &ids[0], "genericAllocFunc[int]"),
                          second = define(profile, &ids[1], "genericAllocFunc[uint64]");
    trueprof_profile_add_heap_samples(profile, &first, 128, 1, 1);
    trueprof_profile_add_heap_samples(profile, &second, 239, 1, 1);
    finish(profile, "heap.pb.gz");

    profile = trueprof_profile_create_heap_at_rate(0.01, TRUEPROF_ALLOCATIONS_ONLY);
    first = define(profile, &ids[0], "f<int>(long)");
    for (int i = 0; i < 100; i++)
        trueprof_profile_add_heap_samples(profile, &first, i % 2 ? 16 : 1 << 20, 1, 0);
    finish(profile, "rate.pb.gz");

    profile = trueprof_profile_create_cpu(1000000);
    for (uint64_t i = 0; i < 4; i++) {
        first = define(profile, &ids[i], i < 2 ? "same" : NULL);
        first.labels = &(struct trueprof_label){.key = "task", .text = "main"};
        first.label_count = 1;
        trueprof_profile_add_cpu_samples(profile, &first, 1 << i);
    }
    trueprof_profile_note_overrun(profile);
    CHECK(!trueprof_profile_write(profile, "no/such/folder.pb.gz"));
    finish(profile, "cpu.pb.gz");

    profile = trueprof_profile_create_cpu(1);
    CHECK(!trueprof_profile_add_cpu_samples(profile, &(struct trueprof_stack){&ids[2], 1, NULL, 0},
                                            1));
    finish(profile, "dangling.pb.gz");
    finish(trueprof_profile_create_heap_at_rate(1.5, 0), "absurd.pb.gz");
}
