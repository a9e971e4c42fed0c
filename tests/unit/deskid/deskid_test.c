// The code under test is this program's own, written in assembly so that its shape is known.
#include "deskid/deskid.h"
#include "support/unit.h"

__asm__(".text\n"
        "leaf: .cfi_startproc\n"
        "    mov (%rdi), %rax\n"
        "leaf_return: ret\n"
        "    .cfi_endproc\n"
        "subject: .cfi_startproc\n"
        "set_up: xor %ecx, %ecx\n"
        "loop_head: mov (%rdi), %rdi\n"
        "after_load: add $1, %rcx\n"
        "    cmp %rsi, %rcx\n"
        "back_edge: jne loop_head\n"
        "copy: rep movsb\n"
        "the_call: call leaf\n"
        "after_call: cmpq $0, (%rdi)\n"
        "    je padded\n"
        "after_branch: syscall\n"
        "computed: jmp *%rdx\n"
        "    nop\n"
        "padded: inc %rax\n"
        "a_case: ret\n"
        "    .cfi_endproc\n");
extern const char leaf[], leaf_return[], set_up[], loop_head[], after_load[], back_edge[], copy[],
    the_call[], after_call[], after_branch[], computed[], padded[], a_case[];
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
extern const char __ehdr_start[];

enum {
    CARRY = 1,
    PARITY = 4,
    ZERO = 0x40,
    SIGN = 0x80,
    RESUME = 1 << 16,
    NO_EVIDENCE = -1
};

static struct deskid_table table;
static struct machine_registers registers;
static uint64_t bias;

static uint64_t in_file(const char *label)
{
    return (uint64_t)label - bias;
}

static struct deskid_result correct(const char *label, int flags)
{
    struct evidence evidence = {&registers, (uint64_t)flags, bias};
    return deskid_correct(&table, &(struct deskid_sample){in_file(label),
                                                          flags == NO_EVIDENCE ? NULL : &evidence,
                                                          &table, in_file(after_call) - 1});
}

#define assert_moves(from, flags, to, certain)                                                     \
    do {                                                                                           \
        assert_int_equal(correct(from, flags).address, in_file(to));                               \
        assert_int_equal(correct(from, flags).is_certain, certain);                                \
    } while (0)

UNIT_TEST(a_sample_moves_to_its_only_predecessor_unless_it_is_unfinished)
{
    assert_moves(after_load, 0, loop_head, true);
    assert_moves(after_load, NO_EVIDENCE, loop_head, true);
    assert_moves(after_load, RESUME, after_load, true);
    assert_moves(copy, ZERO, copy, true);
    assert_moves(computed, 0, after_branch, true);
    registers.values[REGISTER_CX] = (uint64_t)computed; // the system call is to be restarted
    assert_moves(after_branch, 0, after_branch, true);
}

UNIT_TEST(flags_and_registers_choose_between_the_ways_into_a_loop)
{
    registers = (struct machine_registers){.values = {[REGISTER_CX] = 0, [REGISTER_SI] = 9}};
    assert_moves(loop_head, ZERO | PARITY, set_up, true);
    registers.values[REGISTER_CX] = 8; // 8 - 9 is 0x...ff
    assert_moves(loop_head, CARRY | SIGN | PARITY, back_edge, true);
    assert_moves(loop_head, 0, loop_head, false);
    assert_moves(loop_head, NO_EVIDENCE, loop_head, false);
}

UNIT_TEST(a_branch_fused_with_a_load_blames_the_load_and_padding_is_never_blamed)
{
    assert_moves(after_branch, 0, after_call, true);
    assert_moves(padded, ZERO, after_call, true);
}

UNIT_TEST(a_computed_jump_is_blamed_only_if_its_register_points_here)
{
    registers = (struct machine_registers){.values = {[REGISTER_AX] = 1}};
    assert_moves(a_case, 0, padded, true);
    registers.values[REGISTER_DX] = (uint64_t)a_case;
    assert_moves(a_case, 0, computed, true);
}

UNIT_TEST(calls_and_returns_cross_frames)
{
    assert_int_equal(correct(leaf, 0).move, DESKID_TO_CALLER);
    struct deskid_result result = correct(after_call, 0);
    assert_int_equal(result.move, DESKID_TO_CALLEE);
    assert_int_equal(result.address, in_file(the_call));
    assert_int_equal(result.callee_address, in_file(leaf_return));
    // That call does not lead here, so this entry was reached by some jump.
    assert_moves(set_up, 0, set_up, false);
}

int main(void)
{
    struct elf_file *file;
    assert_ok(elf_file_open("/proc/self/exe", false, &file));
    bias = file->header.e_type == ET_DYN ? (uint64_t)__ehdr_start : 0;
    table.image = image_create("self", "", file);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_moves_to_its_only_predecessor_unless_it_is_unfinished),
        cmocka_unit_test(flags_and_registers_choose_between_the_ways_into_a_loop),
        cmocka_unit_test(a_branch_fused_with_a_load_blames_the_load_and_padding_is_never_blamed),
        cmocka_unit_test(a_computed_jump_is_blamed_only_if_its_register_points_here),
        cmocka_unit_test(calls_and_returns_cross_frames),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    deskid_table_destroy(&table);
    image_destroy(table.image);
    return failures;
}
