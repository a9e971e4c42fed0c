#include "record/steal_ledger.h"

#include <math.h>

static uint32_t activate(struct steal_ledger *ledger, struct process *process)
{
    uint32_t index = map_get(&ledger->account_by_process, (uintptr_t)process);
    if (index == MAP_NONE) {
        index = (uint32_t)VECTOR_PUSH(&ledger->accounts, {.process = process});
        map_put(&ledger->account_by_process, (uintptr_t)process, index);
    }
    if (!ledger->accounts.items[index].is_active)
        VECTOR_PUSH(&ledger->active, index);
    ledger->accounts.items[index].is_active = true;
    return index;
}

void steal_ledger_hold(struct steal_ledger *ledger, struct process *process,
                       struct timed_sample sample, uint32_t cpu)
{
    VECTOR_PUSH(&ledger->held, {sample, activate(ledger, process), cpu});
}

void steal_ledger_open(struct steal_ledger *ledger, struct process *process, int64_t charged_ns)
{
    uint32_t index = activate(ledger, process);
    ledger->accounts.items[index].charged_ns = charged_ns;
}

void steal_ledger_watch(struct steal_ledger *ledger, struct process *process)
{
    activate(ledger, process);
}

void steal_ledger_read(struct steal_ledger *ledger, int64_t now_ns)
{
    ledger->read_at_ns = now_ns;
    VECTOR_EACH (index, &ledger->active) {
        struct steal_account *account = &ledger->accounts.items[*index];
        account->reading_ns =
            account->process->has_ended ? 0 : ledger->read_charged_ns(account->process->pid);
    }
}

// The most of a sample that can be stolen time. The meter lags, and so is taken twice.
static double suspect_part(const struct steal_ledger *ledger, const struct held_sample *held)
{
    return ledger->weighs_time && held->sample.time_ns <= ledger->read_at_ns
               ? (double)held->sample.weight *
                     fmin(2 * steal_meter_share(&ledger->meter, held->cpu), 0.9)
               : 0;
}

static void apply_reading(struct steal_ledger *ledger, struct steal_account *account)
{
    enum {
        CARRIED_PERIODS = 32
    };
    account->stolen_share = 0;
    if (!account->reading_ns || account->reading_ns < account->charged_ns)
        return;
    int64_t cpus = __builtin_popcountll(account->cpus),
            charged_ns = account->reading_ns - account->charged_ns;
    ledger->charged_ns += charged_ns;
    account->charged_ns = account->reading_ns;
    account->surplus_ns -= charged_ns;

    // So much surplus means nothing: the reading is late, and a sample stands for a whole period.
    int64_t slack_ns = cpus * ledger->tick_ns + ledger->period_ns;
    ledger->has_surplus |= ledger->weighs_time && account->surplus_ns > slack_ns;
    double stolen_ns = fmin((double)(account->surplus_ns - slack_ns), account->suspect_ns);
    if (stolen_ns > 0) {
        account->stolen_share = stolen_ns / account->suspect_ns;
        account->surplus_ns -= llround(stolen_ns);
    }
    // Chance differences must be carried over to cancel out. Larger ones have other causes, such as
    // lost samples or time in interrupts, and would hide later surplus or pass for it.
    int64_t most_ns = slack_ns + CARRIED_PERIODS * ledger->period_ns;
    account->surplus_ns = MAX(account->surplus_ns, -most_ns);
    account->surplus_ns = MIN(account->surplus_ns, most_ns);
}

static size_t enter_samples(struct steal_ledger *ledger, size_t from, int64_t until_ns)
{
    for (; from < ledger->held.count && ledger->held.items[from].sample.time_ns <= until_ns;
         from++) {
        const struct held_sample *held = &ledger->held.items[from];
        struct steal_account *account = &ledger->accounts.items[held->account];
        account->surplus_ns += (int64_t)held->sample.weight;
        account->suspect_ns += suspect_part(ledger, held);
        account->cpus |= UINT64_C(1) << held->cpu % 64;
    }
    return from;
}

// A process stays active for one reading past its last sample.
static void close_round(struct steal_ledger *ledger)
{
    size_t kept = 0;
    VECTOR_EACH (index, &ledger->active) {
        struct steal_account *account = &ledger->accounts.items[*index];
        account->is_active = account->cpus != 0;
        account->reading_ns = 0;
        account->cpus = 0;
        account->suspect_ns = 0;
        if (account->is_active)
            ledger->active.items[kept++] = *index;
    }
    ledger->active.count = kept;
    VECTOR_EACH (held, &ledger->held)
        activate(ledger, ledger->accounts.items[held->account].process);
}

void steal_ledger_settle(struct steal_ledger *ledger, int64_t until_ns,
                         void (*count)(const struct timed_sample *sample, void *context),
                         void *context)
{
    size_t settled = enter_samples(ledger, 0, ledger->read_at_ns);
    ledger->has_surplus = false;
    VECTOR_EACH (index, &ledger->active)
        apply_reading(ledger, &ledger->accounts.items[*index]);
    settled = enter_samples(ledger, settled, until_ns);

    size_t kept = 0;
    for (size_t i = 0; i < ledger->held.count; i++) {
        struct held_sample *held = &ledger->held.items[i];
        if (i >= settled) {
            ledger->held.items[kept++] = *held;
            continue;
        }
        const struct steal_account *account = &ledger->accounts.items[held->account];
        uint64_t stolen_ns = (uint64_t)llround(suspect_part(ledger, held) * account->stolen_share);
        account->process->health.discounted_ns += stolen_ns;
        held->sample.weight -= stolen_ns;
        count(&held->sample, context);
    }
    ledger->held.count = kept;
    close_round(ledger);
}

int64_t steal_ledger_unstolen(const struct steal_ledger *ledger, int64_t running_ns,
                              int64_t charged_ns)
{
    charged_ns = MAX(charged_ns, ledger->charged_ns);
    charged_ns = MAX(charged_ns, running_ns - ledger->meter.stolen_ns);
    return MIN(charged_ns, running_ns);
}

void steal_ledger_destroy(struct steal_ledger *ledger)
{
    steal_meter_destroy(&ledger->meter);
    map_destroy(&ledger->account_by_process);
    VECTOR_FREE(&ledger->accounts);
    VECTOR_FREE(&ledger->active);
    VECTOR_FREE(&ledger->held);
}
