// The collector's settings, read once from the environment.
#pragma once

#include <stdbool.h>

#include "ring/records.h"

extern struct ring_settings client_settings __attribute__((visibility("hidden")));

// False if no collector started this process.
bool settings_load(void);
