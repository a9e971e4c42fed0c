#include "deskid/deskid.h"

#include "base/memory.h"

enum {
    RESUME_FLAG = 1 << 16,
    LONGEST_RUN = 6
};

struct jump {
    uint64_t target; // 0 if it is computed
    uint32_t from;   // an index into the instructions
};

struct deskid_function {
    struct address_range range;
    struct instructions code;
    VECTOR(struct jump) jumps; // sorted by target
    uint64_t only_return;      // its one way out, or 0
};

// An instruction that can precede a site.
struct deskid_candidate {
    uint64_t address;
    enum {
        BY_SEQUENCE,
        BY_JUMP,
        BY_COMPUTED_JUMP,
        BY_RETURN
    } route;
    uint64_t callee; // for a return; 0 if the call is indirect
    struct expectations expectations;
};

struct deskid_site {
    uint32_t first_candidate, candidate_count;
    bool is_entry, repeats, is_system_call;
};

static int compare_jumps(const void *left, const void *right)
{
    const struct jump *a = left, *b = right;
    return a->target != b->target ? COMPARE(a->target, b->target) : COMPARE(a->from, b->from);
}

static void index_jumps(struct deskid_function *function)
{
    size_t exits = 0;
    for (uint32_t i = 0; i < function->code.list.count; i++) {
        const struct instruction *instruction = &function->code.list.items[i];
        bool jumps = instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
        if (jumps)
            VECTOR_PUSH(&function->jumps, {instruction->target, i});
        if (instruction->flow == FLOW_RETURN)
            function->only_return = instruction->address;
        exits += instruction->flow == FLOW_RETURN ||
                 (jumps && instruction->target - function->range.start >=
                               function->range.end - function->range.start);
    }
    VECTOR_SORT(&function->jumps, compare_jumps);
    if (exits != 1)
        function->only_return = 0;
}

static const struct deskid_function *function_at(struct deskid_table *table, uint64_t address)
{
    struct address_range range;
    if (!image_is_readable(table->image) || !image_function_range(table->image, address, &range))
        return NULL;
    uint32_t index = map_get(&table->function_by_start, range.start);
    if (index != MAP_NONE)
        return table->functions.items[index];
    struct deskid_function *function = NEW(struct deskid_function);
    function->range = range;
    instructions_decode(table->image->file, range, &function->code);
    index_jumps(function);
    map_put(&table->function_by_start, range.start,
            (uint32_t)VECTOR_PUSH(&table->functions, function));
    return function;
}

static bool is_jump_target(const struct deskid_function *function, uint64_t address)
{
    size_t end = VECTOR_UPPER_BOUND(&function->jumps, target, address);
    return end && function->jumps.items[end - 1].target == address;
}

// Whether control can run on from instruction `index`. Padding behind a jump is never executed.
static bool falls_through(const struct deskid_function *function, size_t index)
{
    const struct instruction *code = function->code.list.items;
    while (index && code[index].flow == FLOW_PADDING &&
           !is_jump_target(function, code[index].address))
        index--;
    return code[index].flow != FLOW_JUMP && code[index].flow != FLOW_RETURN &&
           code[index].flow != FLOW_STOP;
}

static void add_candidate(struct deskid_table *table, const struct deskid_function *function,
                          size_t index, bool is_taken)
{
    const struct instruction *code = function->code.list.items;
    struct deskid_candidate candidate = {.address = code[index].address, .route = BY_SEQUENCE};
    if (is_taken) {
        candidate.route = code[index].target ? BY_JUMP : BY_COMPUTED_JUMP;
    } else if (code[index].flow == FLOW_CALL) {
        candidate.route = BY_RETURN;
        candidate.callee = code[index].target;
    }
    // The instructions that must have run before it: back to where another path could join.
    size_t first = index;
    while (first && index - first < LONGEST_RUN && !is_jump_target(function, code[first].address) &&
           falls_through(function, first - 1))
        first--;
    // A comparison and its branch retire as one.
    if (code[index].flow == FLOW_BRANCH && first < index &&
        evidence_is_memory_comparison(table->image->file, code[index - 1].address))
        candidate.address = code[index - 1].address;
    evidence_expect(table->image->file, code, first, index, is_taken, &candidate.expectations);
    VECTOR_PUSH(&table->candidates, candidate);
}

static void add_jumps_to(struct deskid_table *table, const struct deskid_function *function,
                         uint64_t target)
{
    for (size_t end = VECTOR_UPPER_BOUND(&function->jumps, target, target);
         end && function->jumps.items[end - 1].target == target; end--)
        add_candidate(table, function, function->jumps.items[end - 1].from, true);
}

// A site with no candidates and no flags stands for an address of which nothing is known.
static struct deskid_site study(struct deskid_table *table, uint64_t address)
{
    enum {
        MOST_COMPUTED_JUMPS = 4
    };
    struct deskid_site site = {.first_candidate = (uint32_t)table->candidates.count};
    const struct deskid_function *function = function_at(table, address);
    size_t index = function ? instructions_find(&function->code, address) : SIZE_MAX;
    if (index == SIZE_MAX || function->code.list.items[index].address != address)
        return site;
    site.is_entry = index == 0;
    site.repeats = function->code.list.items[index].repeats;
    site.is_system_call = function->code.list.items[index].is_system_call;
    if (index && falls_through(function, index - 1))
        add_candidate(table, function, index - 1, false);
    add_jumps_to(table, function, address);
    // Among an interpreter's hundreds of dispatch jumps, nothing could choose.
    if (VECTOR_UPPER_BOUND(&function->jumps, target, 0) <= MOST_COMPUTED_JUMPS)
        add_jumps_to(table, function, 0);
    site.candidate_count = (uint32_t)table->candidates.count - site.first_candidate;
    return site;
}

static struct deskid_site site_at(struct deskid_table *table, uint64_t address)
{
    uint32_t index = map_get(&table->site_by_address, address);
    if (index == MAP_NONE) {
        index = (uint32_t)VECTOR_PUSH(&table->sites, study(table, address));
        map_put(&table->site_by_address, address, index);
    }
    return table->sites.items[index];
}

// A direct call that leads elsewhere came here through a tail call or a PLT stub.
static bool was_just_called(const struct deskid_table *table, const struct deskid_sample *sample)
{
    const struct deskid_function *caller =
        sample->caller ? function_at(sample->caller, sample->call_address) : NULL;
    size_t index = caller ? instructions_find(&caller->code, sample->call_address) : SIZE_MAX;
    if (index == SIZE_MAX)
        return false;
    const struct instruction *call = &caller->code.list.items[index];
    return call->flow == FLOW_CALL &&
           (!call->target || (sample->caller == table && call->target == sample->address));
}

// Whether a computed jump is known to have led here, as opposed to not being ruled out.
static bool is_confirmed(const struct deskid_candidate *candidate,
                         const struct deskid_sample *sample)
{
    return sample->evidence && candidate->expectations.count &&
           candidate->expectations.list[0].kind >= EXPECT_TARGET;
}

// The one candidate that is left, or null.
static const struct deskid_candidate *choose(const struct deskid_table *table,
                                             const struct deskid_site *site,
                                             const struct deskid_sample *sample, size_t *left)
{
    // A computed jump can lead anywhere, so it ranks above the others if it is confirmed and
    // below them if it is not.
    enum {
        UNCONFIRMED,
        ORDINARY,
        CONFIRMED,
        RANKS
    };
    const struct deskid_candidate *chosen[RANKS] = {0};
    size_t counts[RANKS] = {0};
    for (uint32_t i = 0; i < site->candidate_count; i++) {
        const struct deskid_candidate *candidate =
            &table->candidates.items[site->first_candidate + i];
        if (sample->evidence && !evidence_allows(table->image->file, sample->evidence,
                                                 sample->address, &candidate->expectations))
            continue;
        int rank = ORDINARY;
        if (candidate->route == BY_COMPUTED_JUMP)
            rank = is_confirmed(candidate, sample) ? CONFIRMED : UNCONFIRMED;
        chosen[rank] = candidate;
        counts[rank]++;
    }
    int rank = CONFIRMED;
    while (rank > (site->is_entry ? ORDINARY : UNCONFIRMED) && !counts[rank])
        rank--;
    *left = counts[rank];
    return *left == 1 ? chosen[rank] : NULL;
}

// An instruction that had not finished keeps its own samples.
static bool is_unfinished(const struct deskid_site *site, const struct deskid_sample *sample)
{
    const struct evidence *evidence = sample->evidence;
    // The kernel sets a system call that is to be restarted back by its two bytes.
    return site->repeats ||
           (evidence && site->is_system_call &&
            evidence->registers->values[REGISTER_CX] == sample->address + evidence->bias + 2);
}

struct deskid_result deskid_correct(struct deskid_table *table, const struct deskid_sample *sample)
{
    struct deskid_result result = {DESKID_WITHIN, sample->address, 0, true};
    if (sample->evidence && (sample->evidence->flags & RESUME_FLAG))
        return result; // it is resuming from a page fault
    struct deskid_site site = site_at(table, sample->address);
    if (is_unfinished(&site, sample))
        return result;

    size_t left;
    const struct deskid_candidate *chosen = choose(table, &site, sample, &left);
    if (site.is_entry) {
        result.is_certain = left == 0 && was_just_called(table, sample);
        result.move = result.is_certain ? DESKID_TO_CALLER : DESKID_WITHIN;
        return result;
    }
    result.is_certain = chosen != NULL;
    if (!chosen)
        return result;
    result.address = chosen->address;
    if (chosen->route == BY_RETURN) {
        // If the return cannot be told, its call at least has the right line.
        const struct deskid_function *callee =
            chosen->callee ? function_at(table, chosen->callee) : NULL;
        result.callee_address = callee ? callee->only_return : 0;
        result.is_certain = result.callee_address != 0;
        result.move = result.is_certain ? DESKID_TO_CALLEE : DESKID_WITHIN;
    }
    return result;
}

bool deskid_is_boundary(struct deskid_table *table, uint64_t address, bool *is_known)
{
    const struct deskid_function *function = function_at(table, address);
    size_t index = function ? instructions_find(&function->code, address) : SIZE_MAX;
    *is_known = index != SIZE_MAX;
    return *is_known && function->code.list.items[index].address == address;
}

void deskid_table_destroy(struct deskid_table *table)
{
    VECTOR_EACH (function, &table->functions) {
        VECTOR_FREE(&(*function)->code.list);
        VECTOR_FREE(&(*function)->jumps);
        free(*function);
    }
    VECTOR_FREE(&table->functions);
    VECTOR_FREE(&table->sites);
    VECTOR_FREE(&table->candidates);
    map_destroy(&table->function_by_start);
    map_destroy(&table->site_by_address);
}
