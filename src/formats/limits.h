// What no real profile comes near. Input past one of these is refused before it is stored.
#pragma once

#include <stddef.h>

#define LIMIT_INPUT_BYTES ((size_t)1 << 30) // as read, and again as inflated
#define LIMIT_STACK_DEPTH ((size_t)1 << 20)
#define LIMIT_SAMPLE_TYPES ((size_t)1 << 10)
// A trace is read as a stream, so its own size has no limit.
#define LIMIT_PACKET_BYTES ((size_t)1 << 28)
#define LIMIT_TRACE_FRAMES ((size_t)1 << 28) // in the distinct stacks of all its processes

#define LIMIT_STACK_DEPTH_CAUSE "a stack is deeper than the limit of 1048576 frames"
