#include "client/stack_walk.h"

#include "base/memory.h"
#include "support/unit.h"

enum {
    WORDS = 64,
    LEAF = 0x1000,
    MIDDLE = 0x2000,
    OTHER = 0x2010,
    ROOT = 0x3000
};

struct bench {
    struct stack_walks *walks;
    struct ring_step *steps;
    uint64_t *words; // on the heap, so that a sanitizer sees any read outside
    struct {
        struct ring_walk walk;
        uint64_t keys[WORDS + 1];
    } out;
};

static void bench_destroy(struct bench *bench)
{
    free(bench->walks);
    free(bench->steps);
    free(bench->words);
}

static struct bench bench_create(void)
{
    return (struct bench){.walks = NEW(struct stack_walks),
                          .steps = (struct ring_step *)NEW_ARRAY(char, RING_STEPS_SIZE),
                          .words = NEW_ARRAY(uint64_t, WORDS)};
}

static bool walk(struct bench *bench, uint64_t list)
{
    struct ring_saved_registers registers = {.ip = LEAF, .sp = (uintptr_t)bench->words};
    return stack_walk(bench->walks, bench->steps, list,
                      &(struct ring_stack){.top = (uintptr_t)(bench->words + WORDS)}, &registers,
                      &bench->out.walk);
}

UNIT_TEST(only_the_frames_that_changed_are_sent)
{
    AUTO(bench_destroy) struct bench bench = bench_create();
    // The leaf has four words, the third of which is bp; its caller ends two words above that.
    ring_step_add(bench.steps, LEAF | RING_KEY_IS_EXACT,
                  (struct ring_rule){32, -2, RING_STEP_FROM_SP});
    ring_step_add(bench.steps, ROOT, (struct ring_rule){.kind = RING_STEP_ROOT});
    bench.words[2] = (uintptr_t)&bench.words[10];
    bench.words[3] = MIDDLE;
    bench.words[11] = ROOT;
    assert_false(walk(&bench, 1));

    ring_step_add(bench.steps, MIDDLE, (struct ring_rule){16, -2, RING_STEP_FROM_BP});
    ring_step_add(bench.steps, OTHER, (struct ring_rule){16, -2, RING_STEP_FROM_BP});
    assert_true(walk(&bench, 1));
    assert_int_equal(bench.out.walk.kept, 0);
    assert_int_equal(bench.out.walk.count, 3);
    assert_memory_equal(bench.out.keys, ((uint64_t[]){ROOT, MIDDLE, LEAF | RING_KEY_IS_EXACT}), 24);

    assert_true(walk(&bench, 1));
    assert_int_equal(bench.out.walk.kept, 3);
    assert_int_equal(bench.out.walk.count, 0);

    bench.words[3] = OTHER;
    assert_true(walk(&bench, 1));
    assert_int_equal(bench.out.walk.kept, 1);
    assert_int_equal(bench.out.keys[0], OTHER);

    // The old return address is still there, but bp no longer leads to it.
    bench.words[2] = (uintptr_t)&bench.words[20];
    assert_false(walk(&bench, 1));

    bench.words[2] = (uintptr_t)&bench.words[10];
    assert_true(walk(&bench, 2));
    assert_int_equal(bench.out.walk.kept, 0);
}

UNIT_TEST(no_table_makes_it_leave_the_stack_or_outgrow_its_record)
{
    AUTO(bench_destroy) struct bench bench = bench_create();
    uint64_t seed = 1;
    size_t whole = 0;
    for (uint64_t list = 1; list <= 20000; list++) {
        for (uint64_t key = 0; key <= 8; key++) {
            uint64_t bits = random_next(&seed), name = key ? key : LEAF | RING_KEY_IS_EXACT;
            struct ring_step *slot = ring_step_slot(bench.steps, name);
            slot->key = name;
            slot->rule = (struct ring_rule){bits % 16 ? (bits >> 8) % 24 * 4 : bits >> 32,
                                            (int16_t)((bits >> 16) % 12 - 9), (bits >> 24) % 4};
        }
        for (int round = 0; round < 4; round++) {
            for (size_t i = 0; i < WORDS; i += 1 + round) {
                uint64_t bits = random_next(&seed);
                bench.words[i] =
                    bits % 4 ? (bits >> 8) % 9 : (uintptr_t)bench.words + (bits >> 8) % 600 - 40;
            }
            if (!walk(&bench, list))
                continue;
            whole++;
            assert_in_range(bench.out.walk.kept + bench.out.walk.count, 1, WORDS + 1);
        }
    }
    assert_in_range(whole, 10000, 70000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_frames_that_changed_are_sent),
        cmocka_unit_test(no_table_makes_it_leave_the_stack_or_outgrow_its_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
