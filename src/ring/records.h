// What a client and the collector say to each other. Programs that are linked with the client
// outlive their collector's version, so change RING_PROTOCOL with anything here or in ring.h that
// such a program uses, and only ever add to the end of the settings and the hello.
#pragma once

#include "ring/ring.h"

enum {
    RING_PROTOCOL = 1
};

// A program that has the client linked in has a section of this name.
#define RING_LINKED_IN_SECTION ".trueprof"

#define RING_MAX_INTERVAL (UINT64_C(1) << 40)

enum ring_purpose {
    RING_FOR_HEAP = 1,
    RING_FOR_CPU
};

// The collector puts its settings in this variable: the fields of `ring_settings`, in order,
// in hexadecimal, each followed by a colon.
#define RING_SETTINGS_VARIABLE "TRUEPROF_CLIENT"

struct ring_settings {
    uint64_t socket_id;        // names the collector's abstract socket, which anyone can list
    uint64_t token;            // proves that a client was started by this collector
    uint64_t interval;         // mean bytes, or nanoseconds of CPU, between samples
    uint64_t capacity;         // of the main lane
    uint64_t block_timeout_us; // how long to wait on a full ring; 0 drops at once
    uint64_t purpose;
};

enum {
    RING_SOCKET_NAME_SIZE = 26
};

static inline void ring_socket_name(uint64_t socket_id, char name[RING_SOCKET_NAME_SIZE])
{
    static const char prefix[] = "\0trueprof-";
    size_t size = 0;
    for (; size < sizeof prefix - 1; size++)
        name[size] = prefix[size];
    for (; size < RING_SOCKET_NAME_SIZE; size++, socket_id >>= 4)
        name[size] = "0123456789abcdef"[socket_id & 15];
}

enum ring_hello_flag {
    RING_HELLO_FORKED = 1 << 0,           // a copy of its parent, not a new program
    RING_HELLO_OWN_MALLOC = 1 << 1,       // the executable defines malloc
    RING_HELLO_EARLIER_MALLOC = 1 << 2,   // a library in front of the client does
    RING_HELLO_DEEPBIND_UNSEEN = 1 << 3,  // libc's symbols could not be redirected
    RING_HELLO_RING_UNAVAILABLE = 1 << 4, // no descriptor comes with this message
    RING_HELLO_LINKED_IN = 1 << 5,        // it sees named heaps only
};

// The only message on the socket. The ring's descriptor travels with it.
struct ring_hello {
    uint64_t token;
    uint32_t flags;
    // The two differ when a vfork child happens to connect on its parent's behalf.
    int32_t owner_pid, sender_pid;
    char name[20];
    uint64_t protocol;
};

enum ring_attach_outcome {
    RING_ATTACH_FAILED,
    RING_ATTACH_DONE,
    RING_ATTACH_BUSY,
    RING_ATTACH_NO_RING
};

// The argument of the client's trueprof_attach and trueprof_detach, which set the last three.
// It needs no socket, and so crosses network namespaces.
struct ring_attachment {
    uint64_t protocol;
    struct ring_settings settings;
    int32_t ring_fd; // the caller's to close
    uint32_t outcome;
    uint32_t blind_spots; // as flags of a hello
};

enum ring_record_kind {
    RING_OBJECTS = 1,
    RING_ALLOCATION,
    RING_FREE,
    RING_MOVE,
    RING_RESET_MIRRORS,
    RING_CPU_SAMPLE,
    RING_NAMED_ALLOCATION,
    RING_WALKED_ALLOCATION,
};

// Every object that is loaded now; it replaces the previous list. `ring_object`s follow.
struct ring_objects {
    struct ring_record record;
    uint64_t covers_earlier_samples; // nothing has been unloaded since the previous list
};

enum ring_object_role {
    RING_OBJECT_LIBRARY,
    RING_OBJECT_EXECUTABLE,
    RING_OBJECT_CLIENT,
    RING_OBJECT_VDSO,
};

enum {
    RING_MAX_BUILD_ID_SIZE = 32
};

// One executable segment of an object.
struct ring_object {
    uint64_t start, end;
    uint64_t file_offset; // of `start`
    uint16_t size;        // with the path and padding to 8
    uint8_t role;
    uint8_t build_id_size;
    uint8_t build_id[RING_MAX_BUILD_ID_SIZE];
    // A relative path is sent behind the working directory, which may have changed since.
    uint32_t folder_size;
    char path[];
};

// Stacks travel as differences. Both sides keep the same few mirrors, zero at first, each the
// last bytes sent through it, aligned at the stack's top. A record carries only the lines that
// differ from its mirror. Any thread may use any mirror.
enum {
    RING_LINE_SIZE = 64,
    RING_MIRRORS = 16,
    RING_MIRROR_SIZE = 256 << 10,
    RING_NO_MIRROR = RING_MIRRORS,
};

// The stack's bytes from `top - line_count * RING_LINE_SIZE` up to `top`.
// With a mirror, a bitmap of 64-bit words follows, then the lines whose bits are set; both count
// down from the top. With RING_NO_MIRROR, all the bytes follow, in address order.
// A handler on an alternate stack has that stack's lines, whole, in front of all this.
struct ring_stack {
    uint64_t top;
    uint32_t line_count;
    uint16_t mirror;
    uint16_t is_guess; // it is not the thread's own, and its end is unknown
    uint64_t alternate_address;
    uint64_t alternate_line_count;
};

// What a call preserves, which is all that unwinding from a call site needs.
struct ring_saved_registers {
    uint64_t ip, sp, bp, bx, r12, r13, r14, r15;
};

struct ring_block {
    uint64_t address, size;
    uint64_t replaces; // a block that this one's realloc released, or 0
};

struct ring_allocation {
    struct ring_record record;
    struct ring_block block;
    struct ring_saved_registers registers;
    struct ring_stack stack;
};

// A stack as the keys of its frames, root first: the first `kept` of the last one with this
// `path`, and then the `count` that follow.
struct ring_walk {
    uint16_t path; // below RING_MIRRORS
    uint16_t kept;
    uint32_t count;
};

struct ring_walked_allocation {
    struct ring_record record;
    struct ring_block block;
    struct ring_walk walk;
};

// A named heap's blocks have keys in place of addresses, with the heap's number above this bit.
enum {
    RING_HEAP_SHIFT = 48,
    RING_HEAPS = 256, // 0 is malloc's
    RING_HEAP_NAME_SIZE = 64
};

// In a RING_NAMED_ALLOCATION, it stands between the `ring_allocation` and the stack's bytes.
struct ring_heap {
    uint64_t interval;
    uint64_t caller; // the return address of the leaf frame
    char name[RING_HEAP_NAME_SIZE];
};

enum {
    RING_CPU_REGISTERS = 17
};

struct ring_cpu_sample {
    struct ring_record record;
    uint64_t weight_ns;
    uint64_t flags;
    int64_t time_ns;                        // on the monotonic clock
    uint64_t registers[RING_CPU_REGISTERS]; // in DWARF's order
    uint64_t tid;
    char thread_name[16];
    struct ring_stack stack;
};

struct ring_free {
    struct ring_record record;
    uint64_t address;
};

// realloc may release its block before it returns. So the block first moves to a key that no
// address can equal, and from there it is freed, replaced, or after a failure moved back.
struct ring_move {
    struct ring_record record;
    uint64_t from, to;
};

#define RING_IN_TRANSIT (UINT64_C(1) << 63)
