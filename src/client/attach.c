#include "client/attach.h"

#include <dlfcn.h>

#include "client/channel.h"
#include "client/diversions.h"
#include "client/loader_gate.h"
#include "client/objects.h"
#include "client/settings.h"

// One for each thread, since two collectors may come at once. Volatile, because dlsym is declared
// never to call back.
static __thread struct job {
    enum ring_attach_outcome (*run)(struct ring_attachment *attachment);
    struct ring_attachment *attachment;
} *volatile pending_job __attribute__((tls_model("initial-exec")));

static void nothing(void)
{
}

// No library may be half loaded while GOTs are patched, and only the loader's own lock sees to
// that. dlsym holds it while it calls the resolver of an indirect function.
__attribute__((used)) static void (*run_pending_job(void))(void)
{
    struct job *job = pending_job;
    pending_job = NULL;
    if (job)
        job->attachment->outcome = job->run(job->attachment);
    return nothing;
}

// Each kind of client has its own, or one would find the other's.
#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)
EXPORT void ATTACH_GATE(void) __attribute__((ifunc("run_pending_job")));

static void run_with_loader_locked(struct job job)
{
    uintptr_t mark = ~(uintptr_t)&mark;
    job.attachment->outcome = RING_ATTACH_FAILED;
    client_thread.busy_at = (uintptr_t)&mark;
    pending_job = &job;
    (void)dlsym(RTLD_DEFAULT, NAME_OF(ATTACH_GATE));
    pending_job = NULL;
    while (dlerror())
        ;
    channel_leave();
}

static bool end_recording(void)
{
    if (client_channel && !channel_lock())
        return false;
    if (client_channel) {
        channel_retire();
        objects_note_unload();
        attach_steps.end();
        channel_unlock();
    }
    diversions_undo();
    return true;
}

static enum ring_attach_outcome attach(struct ring_attachment *attachment)
{
    if (attachment->protocol != RING_PROTOCOL || !settings_are_sound(&attachment->settings))
        return RING_ATTACH_FAILED;
    loader_gate_start();
    // A collector that was killed has left its recording to be ended here.
    if (channel_has_collector() || !end_recording() || diversions_are_taken(attach_steps.telltale))
        return RING_ATTACH_BUSY;
    if (!channel_create() || !attach_steps.prepare(&attachment->blind_spots) ||
        !diversions_apply()) {
        diversions_undo();
        return RING_ATTACH_FAILED;
    }
    if (attach_steps.diverted)
        attach_steps.diverted();
    attachment->ring_fd = channel_lock() ? channel_open_anew(&attachment->settings) : -2;
    if (attachment->ring_fd != -2)
        channel_unlock();
    if (attachment->ring_fd < 0) {
        diversions_undo();
        return RING_ATTACH_NO_RING;
    }
    objects_refresh(false);
    if (channel_lock()) {
        objects_send();
        channel_unlock();
    }
    attach_steps.begin();
    return RING_ATTACH_DONE;
}

static enum ring_attach_outcome detach(struct ring_attachment *attachment)
{
    // Another collector may have taken over, since this one closed its ring.
    if (attachment->settings.token != client_settings.token)
        return RING_ATTACH_DONE;
    return end_recording() ? RING_ATTACH_DONE : RING_ATTACH_FAILED;
}

EXPORT void trueprof_attach(struct ring_attachment *attachment);
EXPORT void trueprof_detach(struct ring_attachment *attachment);

void trueprof_attach(struct ring_attachment *attachment)
{
    run_with_loader_locked((struct job){attach, attachment});
}

void trueprof_detach(struct ring_attachment *attachment)
{
    run_with_loader_locked((struct job){detach, attachment});
}
