// The collector's settings, read once from the environment.
#pragma once

#include <stdbool.h>

#include "ring/records.h"

extern struct ring_settings client_settings __attribute__((visibility("hidden")));

// What this client records. Each kind defines it.
extern const enum ring_purpose client_purpose __attribute__((visibility("hidden")));

// False if no collector started this process for that purpose.
bool settings_load(void);
bool settings_are_sound(const struct ring_settings *settings);
