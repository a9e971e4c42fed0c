// What a collector calls, on a thread that it has borrowed, to begin and end a recording in a
// process that is already running. The client is never unloaded, and can be attached again.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each kind of client defines this. Its functions are called with the loader locked.
extern const struct attach_steps {
    const char *telltale; // a function that it diverts
    // Adds the client's diversions. False if this program cannot be recorded.
    bool (*prepare)(uint32_t *blind_spots);
    void (*diverted)(void); // may be null
    // With the channel open, and locked no longer.
    void (*begin)(void);
    // With the channel closed and locked.
    void (*end)(void);
} attach_steps __attribute__((visibility("hidden")));
