#include "binary/instructions_x86_64.h"

static ZydisDecoder make_decoder(void)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        break;
    }
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_PADDING;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_STOP;
    default:
        return FLOW_NEXT;
    }
}

void instructions_decode(const struct elf_file *file, struct address_range range,
                         struct instructions *instructions)
{
    ZydisDecoder decoder = make_decoder();
    size_t size;
    const unsigned char *code = elf_file_bytes_at(file, range.start, &size);
    size = file->header.e_machine == EM_X86_64 ? MIN(size, range.end - range.start) : 0;
    instructions->list.count = 0;
    for (size_t at = 0; at < size;) {
        struct instruction instruction = {
            .address = range.start + at, .size = 1, .flow = FLOW_STOP};
        ZydisDecodedInstruction decoded;
        if (ZYAN_SUCCESS(
                ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, &decoded))) {
            instruction.size = decoded.length;
            instruction.flow = (uint8_t)flow_of(&decoded);
            if (decoded.raw.imm[0].is_relative)
                instruction.target =
                    instruction.address + decoded.length + (uint64_t)decoded.raw.imm[0].value.s;
            instruction.repeats =
                decoded.attributes &
                (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
            instruction.is_system_call = decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
        }
        VECTOR_PUSH(&instructions->list, instruction);
        at += instruction.size;
    }
}

size_t instructions_find(const struct instructions *instructions, uint64_t address)
{
    size_t index = VECTOR_UPPER_BOUND(&instructions->list, address, address);
    if (index == 0)
        return SIZE_MAX;
    const struct instruction *instruction = &instructions->list.items[index - 1];
    return address - instruction->address < instruction->size ? index - 1 : SIZE_MAX;
}

bool instruction_examine(const struct elf_file *file, uint64_t address,
                         struct instruction_detail *detail)
{
    ZydisDecoder decoder = make_decoder();
    size_t size;
    const unsigned char *code = elf_file_bytes_at(file, address, &size);
    return code && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &detail->decoded,
                                                       detail->operands));
}

struct instruction_text instruction_format(const struct elf_file *file, uint64_t address,
                                           bool intel_syntax)
{
    static const ZydisFormatterProperty off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    struct instruction_detail detail;
    struct instruction_text out;
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter,
                       intel_syntax ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(off); i++)
        ZydisFormatterSetProperty(&formatter, off[i], 0);
    if (!instruction_examine(file, address, &detail) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &detail.decoded, detail.operands,
                                                      detail.decoded.operand_count_visible,
                                                      out.text, sizeof out.text, address, NULL)))
        return (struct instruction_text){"(bad)"};
    return out;
}
