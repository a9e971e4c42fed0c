// Has the kernel tell a client that its collector has died, at no cost to either.
//
// A ring's header holds the collector's thread id as a robust futex, which the kernel marks when
// that thread exits. The list that leads to it lies in a private page just before the ring, where
// the target cannot reach. This takes the calling thread's robust list over from glibc.
#pragma once

#include "ring/ring.h"

enum {
    PRESENCE_PAGE_SIZE = 4096
};

// `header` must have PRESENCE_PAGE_SIZE private bytes before it. One thread makes all the calls.
void presence_announce(struct ring_header *header);
// False if the target has overwritten the announcement.
bool presence_is_intact(const struct ring_header *header);
void presence_withdraw(struct ring_header *header);
