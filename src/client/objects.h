// Keeps the collector's list of loaded objects ahead of the samples that need it, because
// /proc/PID/maps is gone or wrong by the time a short-lived process's samples are read.
//
// Asking the loader takes its lock, so it is asked only after a change. A load shows as a
// successor to the last known link_map. An unload must be reported with objects_note_unload
// before the link_map's memory is released.
#pragma once

#include <link.h>
#include <stdbool.h>

// `watch`, if given, is called for each link_map of a new list, with the channel locked.
void objects_start(void (*watch)(const struct link_map *map));

// Lists the objects once and for all, for a client that is not told of unloads.
void objects_list_once(void);
// Says that the client is linked into the program, whose frames are then not ours to hide.
void objects_share_file_with_program(void);

// These three need the channel locked.
bool objects_changed(void);
void objects_note_unload(void);
// Sends the latest list unless the collector has it. False if the ring has no room.
bool objects_send(void);

// Asks the loader for a new list. Call it between channel_enter and channel_leave, holding no
// lock. It gives up rather than wait long; the collector then falls back on /proc.
void objects_refresh(bool covers_earlier_samples);

// Call in a forked child before it loads anything. If another thread was inside the loader at
// the fork, the loader's lock is held for ever, and this child never asks.
void objects_after_fork(void);
