#include "report/findings.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/health.h"
#include "profile/units.h"
#include "report/style.h"

PRINTF_LIKE(4)
static void add(struct findings *findings, bool is_loss, const char *remedy, const char *format,
                ...)
{
    struct buffer what = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&what, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(&findings->list, {buffer_release(&what), memory_copy_string(remedy), is_loss});
}

static void add_losses(struct findings *findings, const struct health *sum)
{
    if (sum->lost_samples)
        add(findings, true,
            *sum->source ? "their time is shown as [lost]; lower --hz, or raise `ulimit -l` for "
                           "larger buffers"
                         : "their bytes are shown as [lost]; raise --interval or --buffer-size",
            "%" PRIu64 " of %" PRIu64 " samples were lost", sum->lost_samples,
            sum->lost_samples + sum->samples);
    else if (sum->buffer_overran)
        add(findings, true, "later samples may be missing; record again with a larger buffer",
            "a buffer overran");
    if (sum->skipped_lines)
        add(findings, true, "a stack's line ends in a blank and a count",
            "%" PRIu64 " of its lines are not stacks and were left out, from line %" PRIu64,
            sum->skipped_lines, sum->first_skipped_line);
    if (sum->lost_frees)
        add(findings, true, "their blocks look in use; record again with a larger --interval",
            "%" PRIu64 " frees were lost", sum->lost_frees);
    if (sum->unfollowed_children)
        add(findings, true,
            "they are static or setuid, were given another environment, began after an attach, or "
            "could not reach the collector; profile them directly",
            "%" PRIu64 " child processes were not followed", sum->unfollowed_children);
    if (sum->outliving_processes)
        add(findings, true,
            "a recording ends with its first process; keep a daemon in the foreground, or attach "
            "with -p",
            "%" PRIu64 " processes outlived the first, and were followed no further",
            sum->outliving_processes);
    if (sum->hit_guardrail)
        add(findings, true, "raise --max-memory or --max-cpu, or take fewer samples",
            "the recording was cut short by a guardrail");
    if (sum->named_heaps)
        add(findings, false,
            "an arena's blocks may lie inside malloc's; -tagfocus heap=NAME picks one heap",
            "totals add up named heaps and malloc's");
    if (sum->truncated_stacks)
        add(findings, health_is_loss("truncated_stacks", sum, sum),
            "they end in [truncated]: too deep to copy, or through code with no unwind "
            "information; their callers' cum figures are low",
            "%" PRIu64 " of %" PRIu64 " stacks did not reach their root", sum->truncated_stacks,
            sum->samples);
    if (sum->folded_buckets)
        add(findings, false, "totals are whole; raise --max-buckets to keep every size",
            "%" PRIu64 " (stack, size) pairs with nothing in use lost their bytes tag",
            sum->folded_buckets);
}

static void add_damage(struct findings *findings, const struct health *sum)
{
    if (sum->cut_short)
        add(findings, true, "the figures are those of its whole dumps and samples",
            "the trace is cut short");
    if (sum->incomplete_files)
        add(findings, true,
            "the figures may be low, since they are those of the records that are there",
            "a profile lacks its ending, or records that its header counts");
    if (sum->missing_chunks)
        add(findings, true, "their samples are in no figure; record again with a larger buffer",
            "the trace lacks packets in %" PRIu64 " places", sum->missing_chunks);
    if (sum->unreadable_samples)
        add(findings, true, "the stats table of `trueprof sql` has the causes",
            "%" PRIu64 " of the trace's samples could not be used", sum->unreadable_samples);
    if (sum->unread_packets)
        add(findings, true, "only heapprofd's dumps and traced_perf's samples are read",
            "%" PRIu64 " packets of stack samples were skipped", sum->unread_packets);
}

static void add_cpu_gaps(struct findings *findings, const struct health *sum)
{
    if (sum->unsampled_kernel_ns > health_usual_gap_ns(sum))
        add(findings, false,
            "it is shown as [kernel, not sampled]; --source timer, or root, puts it under its "
            "callers",
            "%s of kernel time could not be sampled",
            unit_format((int64_t)sum->unsampled_kernel_ns, "ns", "auto").text);
    if (health_is_loss("unsampled_ns", sum, sum))
        add(findings, true,
            "it is shown as [not sampled], and went to threads shorter than the sampling period or "
            "programs that could not be followed",
            "%s of CPU time has no samples",
            unit_format((int64_t)sum->unsampled_ns, "ns", "auto").text);
    if (sum->stolen_ns > health_usual_gap_ns(sum) &&
        (sum->discounted_ns || sum->unsampled_kernel_ns))
        add(findings, false,
            "some may remain in short processes, or in place of kernel time that was not sampled; "
            "--source timer counts none",
            "a hypervisor took %s from the machine, and %s was taken off the samples",
            unit_format((int64_t)sum->stolen_ns, "ns", "auto").text,
            unit_format((int64_t)sum->discounted_ns, "ns", "auto").text);
    if (sum->unsampled_threads)
        add(findings, true, "raise `ulimit -i`", "%" PRIu64 " threads could not get a CPU timer",
            sum->unsampled_threads);
    if (sum->throttled)
        add(findings, true, "lower --hz", "the kernel throttled sampling %" PRIu64 " times",
            sum->throttled);
    if (sum->corrected_without_flags)
        add(findings, false,
            "these samples carry no flags, so the time of a page fault is moved to the instruction "
            "before the one that faulted",
            "corrected for skid, but for %" PRIu64 " of %" PRIu64 " samples",
            sum->uncorrected_samples, sum->samples);
    if (sum->misfit_stacks)
        add(findings, false,
            "their instruction is exact, and their callers are shown as [truncated]",
            "%" PRIu64 " samples had moved on to another function before their stack was copied",
            sum->misfit_stacks);
    if (sum->shrunk_ring_bytes && (sum->lost_samples || sum->shrunk_ring_bytes < 1 << 20))
        add(findings, false, "raise `ulimit -l` or kernel.perf_event_mlock_kb",
            "the limit on locked memory cut the buffers to %s for each CPU",
            unit_format((int64_t)sum->shrunk_ring_bytes, "bytes", "auto").text);
}

static void add_unseen_memory(struct findings *findings, const struct health *health,
                              const char *who)
{
    AUTO_FREE char *cause =
        *health->other_allocator
            ? string_format("the likely cause is a linked-in allocator (it defines %s); build it "
                            "to use malloc",
                            health->other_allocator)
            : memory_copy_string("the likely cause is direct mmap, a runtime's own heap, a "
                                 "linked-in allocator or large static data");
    add(findings, true, cause,
        "most memory of %s was not seen: %s more was resident than malloc accounts for", who,
        unit_format((int64_t)health->unseen_bytes, "bytes", "auto").text);
}

static void add_blind_spots(struct findings *findings, const struct health *health)
{
    AUTO_FREE char *who = string_format("%s (pid %" PRIu64 ")", health->process, health->pid);
    if (health->buffer_corrupted)
        add(findings, true, "figures stop at that moment; look for a stray write in the program",
            "%s overwrote the profiler's buffer", who);
    if (health->rejected_concurrent)
        add(findings, true, "wait for that one to end, or have it dump with SIGUSR1",
            "%s was not recorded, because another recorder had it", who);
    if (health->client_error == 2)
        add(findings, true,
            "their samples are counted, under [invalid stack bounds]; end a coroutine's stack with "
            "a null return address",
            "%s ran on stacks whose bounds could not be found", who);
    if (health->other_protocol)
        add(findings, true, "link it with this version's libtrueprof-heap.a",
            "%s has another version's client in it, and was not recorded", who);
    if (health->not_recorded)
        add(findings, true,
            "its limit on descriptors, file size or address space left no room for a buffer; raise "
            "it or lower --buffer-size",
            "%s was not recorded", who);
    if (health->own_malloc && health_is_loss("own_malloc", health, health))
        add(findings, true,
            "link its allocator as a shared library, or have it report to a named heap "
            "(trueprof/heap.h)",
            "%s defines its own malloc, so its heap was not seen", who);
    if (health->earlier_malloc)
        add(findings, true,
            "put that allocator in LD_PRELOAD before starting trueprof, or at the end of the list",
            "%s preloads an allocator in front of the profiler, so its heap was not seen", who);
    if (health->deepbind_unseen)
        add(findings, false,
            "if it opens a library with RTLD_DEEPBIND, that library's frees are missed and look "
            "like leaks",
            "libc's symbols could not be redirected in %s", who);
    if (health->unseen_bytes && health_is_loss("unseen_bytes", health, health))
        add_unseen_memory(findings, health, who);
}

void findings_collect(struct findings *findings, const struct profile *profile)
{
    *findings = (struct findings){0};
    struct health health;
    health_sum(profile, &health);
    add_losses(findings, &health);
    add_damage(findings, &health);
    add_cpu_gaps(findings, &health);
    VECTOR_EACH (comment, &profile->comments) {
        const char *text = profile_text(profile, *comment);
        if (health_parse(text, &health))
            add_blind_spots(findings, &health);
        else if (text_starts_with(text, HEALTH_NAMES_PREFIX))
            add(findings, false, "its frames have fewer names than they could", "%s",
                text + strlen(HEALTH_NAMES_PREFIX));
    }
}

void findings_destroy(struct findings *findings)
{
    VECTOR_EACH (finding, &findings->list) {
        free(finding->what);
        free(finding->remedy);
    }
    VECTOR_FREE(&findings->list);
}

void findings_print(const struct finding *finding, const struct terminal *terminal,
                    struct buffer *out)
{
    buffer_printf(out, "  %s%s:%s ",
                  style_code(terminal, finding->is_loss ? STYLE_HOT : STYLE_WARM),
                  finding->is_loss ? "warning" : "note", style_code(terminal, STYLE_PLAIN));
    text_append_printable(out, finding->what);
    buffer_puts(out, "; ");
    text_append_printable(out, finding->remedy);
    buffer_putc(out, '\n');
}

void findings_print_warning(const struct profile *profile, struct buffer *out)
{
    enum {
        MOST_NAMED = 3
    };
    AUTO(findings_destroy) struct findings findings;
    findings_collect(&findings, profile);
    size_t losses = 0;
    VECTOR_EACH (finding, &findings.list) {
        if (!finding->is_loss || losses++ >= MOST_NAMED)
            continue;
        buffer_puts(out, losses == 1 ? "trueprof: warning: " : "; ");
        text_append_printable(out, finding->what);
    }
    if (losses > MOST_NAMED)
        buffer_printf(out, "; and %zu more", losses - MOST_NAMED);
    if (losses)
        buffer_putc(out, '\n');
    VECTOR_EACH (finding, &findings.list)
        if (text_starts_with(finding->what, "corrected for skid"))
            buffer_printf(out, "trueprof: note: %s; %s\n", finding->what, finding->remedy);
}
