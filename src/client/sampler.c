#include "client/sampler.h"

#include "client/channel.h"
#include "client/settings.h"
#include "client/threshold.h"

_Atomic uint32_t sampler_recording;
static bool ignores_malloc;

void sampler_begin_recording(void)
{
    sampler_recording++;
}

void sampler_ignore_malloc(void)
{
    ignores_malloc = true;
}

void sampler_expect_rounding(size_t size, size_t slack)
{
    if (!client_thread.new_slack)
        client_thread.parked_countdown = client_thread.countdown;
    client_thread.countdown = 0;
    client_thread.new_size = size;
    client_thread.new_slack = slack;
}

uint64_t sampler_fresh_seed(void)
{
    uint64_t moment = (uint64_t)system_clock_ns(CLOCK_MONOTONIC);
    return hash_pair(client_settings.token + moment, (uint64_t)SYSTEM_CALL(SYS_gettid)) | 1;
}

bool sampler_judge(size_t size, struct sample *sample)
{
    struct client_thread *thread = &client_thread;
    if (UNLIKELY(thread->new_slack)) {
        if (size - thread->new_size <= thread->new_slack)
            size = thread->new_size;
        thread->countdown = thread->parked_countdown;
        thread->new_slack = 0;
        if (sampler_passes(size))
            return false;
    }
    if (UNLIKELY(channel_is_closed() || ignores_malloc)) {
        thread->countdown = UINT64_MAX;
        return false;
    }

    uint64_t interval = client_settings.interval;
    *sample = (struct sample){size, size};
    if (interval == 1) {
        thread->countdown = 0;
        return true;
    }
    // A zeroed countdown would sample every thread's first block. Draw first, then judge.
    if (!thread->random) {
        thread->random = sampler_fresh_seed();
        thread->countdown = threshold_draw(&thread->random, interval);
        if (sampler_passes(size))
            return false;
    }
    // The rest of the block, and the mean distance to the next sample.
    sample->weight = size - thread->countdown + interval;
    thread->countdown = threshold_draw(&thread->random, interval);
    return true;
}
