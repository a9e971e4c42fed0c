#include "symbols/dwarf_names.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/path.h"

// Damaged references can form a cycle.
enum {
    MAX_STEPS = 16
};

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, name, &attribute), target) != NULL;
}

Dwarf_Die dwarf_names_declaration(Dwarf_Die *die)
{
    Dwarf_Die current = *die, next;
    for (int steps = 0; steps < MAX_STEPS && (follow(&current, DW_AT_abstract_origin, &next) ||
                                              follow(&current, DW_AT_specification, &next));
         steps++)
        current = next;
    return current;
}

const char *dwarf_names_linkage(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ||
        dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
        return dwarf_formstring(&attribute);
    return NULL;
}

static void append_scope(const struct dwarf_unit *unit, uint32_t index, struct buffer *out)
{
    if (index == DWARF_NO_PARENT)
        return;
    const struct name_scope *scope = &unit->names.items[index];
    append_scope(unit, scope->parent, out);
    Dwarf_Die die = dwarf_unit_die(unit, (void *)scope->start);
    const char *name = dwarf_diename(&die);
    if (name)
        buffer_printf(out, "%s::", name);
    else if (scope->unnamed_ordinal)
        buffer_printf(out, "{unnamed#%u}::", scope->unnamed_ordinal);
    else
        buffer_puts(out, "(anonymous namespace)::");
}

static void append_qualified(struct dwarf_units *units, Dwarf_Die *die, struct buffer *out)
{
    Dwarf_Die declaration = dwarf_names_declaration(die);
    const struct dwarf_unit *unit = dwarf_units_holding(units, &declaration);
    append_scope(unit, dwarf_unit_name_scope_of(unit, &declaration), out);
    const char *name = dwarf_diename(die);
    buffer_puts(out, name ? name : "{unnamed}");
}

static void append_type_of(struct dwarf_units *units, Dwarf_Die *die, int steps, struct buffer *out)
{
    Dwarf_Die type;
    if (steps == MAX_STEPS || !follow(die, DW_AT_type, &type)) {
        buffer_puts(out, "void");
        return;
    }
    static const struct {
        int tag;
        const char *suffix;
    } derived[] = {
        {DW_TAG_pointer_type, "*"},     {DW_TAG_reference_type, "&"},
        {DW_TAG_const_type, " const"},  {DW_TAG_rvalue_reference_type, "&&"},
        {DW_TAG_array_type, "[]"},      {DW_TAG_volatile_type, " volatile"},
        {DW_TAG_subroutine_type, "()"}, {DW_TAG_restrict_type, ""},
    };
    for (size_t i = 0; i < COUNT_OF(derived); i++) {
        if (dwarf_tag(&type) == derived[i].tag) {
            append_type_of(units, &type, steps + 1, out);
            buffer_puts(out, derived[i].suffix);
            return;
        }
    }
    append_qualified(units, &type, out);
}

void dwarf_names_append_signature(struct dwarf_units *units, Dwarf_Die *die, struct buffer *out)
{
    append_qualified(units, die, out);
    buffer_putc(out, '(');
    Dwarf_Die declaration = dwarf_names_declaration(die), child;
    const char *separator = "";
    for (int end = dwarf_child(&declaration, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter || dwarf_hasattr(&child, DW_AT_artificial))
            continue;
        buffer_puts(out, separator);
        append_type_of(units, &child, 0, out);
        separator = ", ";
    }
    buffer_putc(out, ')');
}

char *dwarf_names_resolve(Dwarf_Die *root, const char *path)
{
    if (!path)
        return memory_copy_string("");
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr_integrate(root, DW_AT_comp_dir, &attribute));
    // libdw has already put a relative folder in front of the files that lie directly in it.
    size_t size = folder ? strlen(folder) : 0;
    bool is_joined = size && strncmp(path, folder, size) == 0 && path[size] == '/';
    return path_resolve(folder && !is_joined ? folder : "", path);
}

char *dwarf_names_file(Dwarf_Attribute *attribute)
{
    Dwarf_Word index;
    Dwarf_Half version;
    Dwarf_Die root;
    Dwarf_Files *files;
    // The index belongs to the table of the attribute's own unit, and counts from 1 before DWARF 5.
    if (dwarf_formudata(attribute, &index) != 0 ||
        !dwarf_cu_die(attribute->cu, &root, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&root, &files, NULL) != 0)
        return memory_copy_string("");
    return dwarf_names_resolve(&root, dwarf_filesrc(files, index, NULL, NULL));
}

uint32_t dwarf_names_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    return dwarf_formudata(attribute, &number) == 0 ? (uint32_t)number : 0;
}
