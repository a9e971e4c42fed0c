#include "record/preflight.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "binary/symbol_table.h"
#include "ring/records.h"

// The program named by a first line of #!, or null. The caller frees it.
static char *interpreter_of(const char *path)
{
    char line[256] = {0};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 3 || !text_starts_with(line, "#!"))
        return NULL;
    const char *start = line + 2 + strspn(line + 2, " \t");
    return string_format("%.*s", (int)strcspn(start, " \t\n"), start);
}

// The loader ignores LD_PRELOAD when the kernel has raised a program's privileges.
static const char *raised_privilege(const char *path)
{
    struct stat status;
    struct statvfs volume;
    if (stat(path, &status) != 0 || (statvfs(path, &volume) == 0 && (volume.f_flag & ST_NOSUID)))
        return NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is setuid";
    if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
        return "is setgid";
    return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0
               ? "has file capabilities"
               : NULL;
}

static bool is_exported_malloc(const char *name, bool is_exported, void *context)
{
    (void)context;
    return is_exported && text_equal(name, "malloc");
}

static bool is_malloc(const char *name, bool is_exported, void *context)
{
    (void)is_exported;
    (void)context;
    return text_equal(name, "malloc");
}

static bool uses_named_heaps(const struct elf_file *file)
{
    static const char name[] = "trueprof_heap_allocated";
    struct elf_section section;
    return elf_file_section(file, RING_LINKED_IN_SECTION, &section) ||
           (elf_file_section(file, ".dynstr", &section) &&
            memmem(section.bytes, section.header.sh_size, name, sizeof name));
}

static struct error *check_elf(const struct elf_file *file, bool for_heap)
{
    const char *path = file->path;
    struct elf_section section;
    GElf_Phdr interpreter;
    if (for_heap && uses_named_heaps(file))
        return NULL;
    if (for_heap && (elf_file_section(file, ".go.buildinfo", &section) ||
                     elf_file_section(file, ".note.go.buildid", &section)))
        return error_create(
            "%s is a Go program, and Go's heap does not come from malloc; write a heap profile "
            "with runtime/pprof or net/http/pprof, and read it with `trueprof top`",
            path);
    if (file->header.e_machine != EM_X86_64 || file->header.e_ident[EI_CLASS] != ELFCLASS64)
        return error_create(
            "%s is not an x86-64 program, so our client cannot be preloaded into it; "
            "build it for x86-64",
            path);
    if (!elf_file_segment(file, PT_INTERP, &interpreter)) {
        // The loader itself has no interpreter, and preloads into the program that it is given.
        if (symbol_table_any_defined(file, is_exported_malloc, NULL) || !strstr(path, "/ld-linux"))
            return error_create(
                "%s is statically linked, so no library can be preloaded into it; "
                "link it dynamically%s",
                path, for_heap ? ", or report its blocks to a named heap (trueprof/heap.h)" : "");
        return NULL;
    }
    if (interpreter.p_offset < file->size &&
        interpreter.p_filesz <= file->size - interpreter.p_offset &&
        memmem(file->bytes + interpreter.p_offset, interpreter.p_filesz, "ld-musl",
               strlen("ld-musl")))
        return error_create("%s uses musl, and our client needs glibc; link it against glibc",
                            path);
    if (for_heap && symbol_table_any_defined(file, is_malloc, NULL))
        return error_create(
            "%s defines its own malloc (a linked-in allocator or sanitizer), which bypasses a "
            "preloaded one; link that allocator as a shared library, build without it, or report "
            "its blocks to a named heap (trueprof/heap.h)",
            path);
    return NULL;
}

struct error *preflight_check(const char *path, bool for_heap)
{
    AUTO_FREE char *interpreter = interpreter_of(path);
    const char *program = interpreter ? interpreter : path;
    const char *privilege = raised_privilege(program);
    if (privilege)
        return error_create(
            "%s %s, so the loader ignores LD_PRELOAD; run trueprof as the user that it "
            "becomes, or profile a plain copy of the file",
            program, privilege);
    struct elf_file *file;
    error_destroy(elf_file_open(program, false, &file));
    struct error *err = file ? check_elf(file, for_heap) : NULL;
    elf_file_destroy(file);
    return err;
}

struct error *preflight_check_process(pid_t pid, bool for_heap)
{
    AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
    struct elf_file *file;
    error_destroy(elf_file_open(link, false, &file));
    struct error *err = file ? check_elf(file, for_heap) : NULL;
    elf_file_destroy(file);
    return error_wrap(err, "cannot attach to process %d", pid);
}

static bool is_prefixed_malloc(const char *name, bool is_exported, void *context)
{
    static const char *const known[] = {
        "je_malloc", "_rjem_malloc", "_rjem_mallocx", "mallocx",  "mi_malloc", "mi_malloc_aligned",
        "tc_malloc", "rpmalloc",     "sn_malloc",     "dlmalloc", "GC_malloc", NULL};
    (void)is_exported;
    const char **found = context;
    bool is_known = text_is_any(name, known);
    if (is_known || (!*found && text_ends_with(name, "_malloc")))
        *found = name;
    return is_known;
}

const char *preflight_other_allocator(const struct elf_file *file)
{
    const char *found = NULL;
    symbol_table_any_defined(file, is_prefixed_malloc, &found);
    return found;
}
