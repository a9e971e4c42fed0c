// Field numbers and enums of Perfetto's trace, and of the notes that we put in one.
#pragma once

enum {
    TRACE_PACKET = 1,
    TRACE_PACKET_TAG = 0x0a
};

// A packet that has one of these must be read.
#define PACKET_FIELDS_THAT_MATTER(X)                                                               \
    X(PACKET_PROCESS_TREE, 2)                                                                      \
    X(PACKET_CLOCK_SNAPSHOT, 6)                                                                    \
    X(PACKET_INTERNED, 12)                                                                         \
    X(PACKET_HEAP, 37)                                                                             \
    X(PACKET_STATE_CLEARED, 41)                                                                    \
    X(PACKET_PREVIOUS_DROPPED, 42)                                                                 \
    X(PACKET_DEFLATED, 50)                                                                         \
    X(PACKET_CHROME_SAMPLES, 54)                                                                   \
    X(PACKET_DEFAULTS, 59)                                                                         \
    X(PACKET_SYMBOLS, 61)                                                                          \
    X(PACKET_RENAMES, 64)                                                                          \
    X(PACKET_SAMPLE, 66)                                                                           \
    X(PACKET_ZSTD, 133)                                                                            \
    X(PACKET_STACK_SAMPLE, 135)

enum {
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_FLAGS = 13,
    PACKET_CLOCK = 58,
#define NUMBER_FIELD(name, number) name = (number),
    PACKET_FIELDS_THAT_MATTER(NUMBER_FIELD)
#undef NUMBER_FIELD
};
enum {
    FLAG_STATE_CLEARED = 1,
    FLAG_NEEDS_STATE = 2
};
enum {
    DEFAULTS_OF_SAMPLES = 12,
    DEFAULTS_CLOCK = 58
};

enum {
    SNAPSHOT_CLOCKS = 1,
    SNAPSHOT_PRIMARY = 2
};
enum {
    READING_CLOCK = 1,
    READING_TIME = 2,
    READING_UNIT = 4
};
enum {
    TRACE_CLOCK_REALTIME = 1,
    TRACE_CLOCK_MONOTONIC = 3,
    TRACE_CLOCK_COARSE = 4,
    TRACE_CLOCK_BOOTTIME = 6,
    TRACE_CLOCK_COUNT = 16, // of those that are not private to a sequence
};

enum {
    TREE_PROCESSES = 1,
    TREE_THREADS = 2
};
enum {
    PROCESS_PID = 1,
    PROCESS_PARENT = 2,
    PROCESS_ARGUMENTS = 3,
    PROCESS_UID = 5
};
enum {
    THREAD_TID = 1,
    THREAD_NAME = 2,
    THREAD_PID = 3
};

enum {
    INTERNED_NAMES = 5,
    INTERNED_FRAMES = 6,
    INTERNED_CALLSTACKS = 7,
    INTERNED_BUILD_IDS = 16,
    INTERNED_PATHS = 17,
    INTERNED_SOURCES = 18,
    INTERNED_MAPPINGS = 19,
};
enum {
    ENTRY_IID = 1,
    STRING_TEXT = 2,
    CALLSTACK_FRAMES = 2
};
enum {
    MAPPING_BUILD_ID = 2,
    MAPPING_START_OFFSET = 3,
    MAPPING_START = 4,
    MAPPING_END = 5,
    MAPPING_LOAD_BIAS = 6,
    MAPPING_PATH = 7,
    MAPPING_EXACT_OFFSET = 8,
};
enum {
    FRAME_NAME = 2,
    FRAME_MAPPING = 3,
    FRAME_REL_PC = 4,
    FRAME_SOURCE = 5,
    FRAME_LINE = 6,
    FRAME_KIND = 7,
    FRAME_KIND_TEXT = 8,
};
enum {
    SYMBOLS_PATH = 1,
    SYMBOLS_BUILD_ID = 2,
    SYMBOLS_ADDRESSES = 3
};
enum {
    ADDRESS_REL_PC = 1,
    ADDRESS_LINES = 2
};
enum {
    LINE_NAME = 1,
    LINE_FILE = 2,
    LINE_NUMBER = 3
};

enum {
    HEAP_OLD_STRINGS = 1,
    HEAP_OLD_FRAMES = 2,
    HEAP_OLD_CALLSTACKS = 3,
    HEAP_OLD_MAPPINGS = 4,
    HEAP_DUMPS = 5,
    HEAP_CONTINUED = 6,
    HEAP_INDEX = 7,
};
enum {
    DUMP_PID = 1,
    DUMP_TOTALS = 2,
    DUMP_FROM_STARTUP = 3,
    DUMP_REJECTED_CONCURRENT = 4,
    DUMP_STATS = 5,
    DUMP_DISCONNECTED = 6,
    DUMP_BUFFER_OVERRAN = 7,
    DUMP_BUFFER_CORRUPTED = 8,
    DUMP_TIME = 9,
    DUMP_HIT_GUARDRAIL = 10,
    DUMP_HEAP_NAME = 11,
    DUMP_INTERVAL = 12,
    DUMP_FIRST_INTERVAL = 13,
    DUMP_CLIENT_ERROR = 14,
    DUMP_START_TIME = 15,
};
enum {
    CLIENT_ERROR_HIT_TIMEOUT = 1
};
enum {
    TOTALS_CALLSTACK = 1,
    TOTALS_ALLOCATED = 2,
    TOTALS_FREED = 3,
    TOTALS_ALLOCATIONS = 5,
    TOTALS_FREES = 6,
    TOTALS_MAX = 8,
    TOTALS_MAX_COUNT = 9,
};
enum {
    STATS_UNWIND_ERRORS = 1,
    STATS_SAMPLES = 2,
    STATS_UNWIND_US = 5,
    STATS_BLOCKED_US = 6
};

enum {
    SAMPLE_CPU = 1,
    SAMPLE_PID = 2,
    SAMPLE_TID = 3,
    SAMPLE_CALLSTACK = 4,
    SAMPLE_MODE = 5,
    SAMPLE_TIMEBASE_COUNT = 6,
    SAMPLE_FOLLOWER_COUNTS = 7,
    SAMPLE_UNWIND_ERROR = 16,
    SAMPLE_RECORDS_LOST = 17,
    SAMPLE_SKIPPED = 18,
    SAMPLE_EVENT = 19,
};
enum {
    MODE_KERNEL = 1,
    MODE_USER = 2
};
enum {
    UNWIND_ERROR_NONE = 1
};
enum {
    SKIPPED_READ = 1,
    SKIPPED_UNWIND = 2,
    SKIPPED_QUEUE_FULL = 3,
    SKIPPED_OUT_OF_SCOPE = 4
};
enum {
    EVENT_STOP_REASON = 1,
    STOPPED_BY_GUARDRAIL = 1
};
enum {
    SAMPLING_TIMEBASE = 1,
    SAMPLING_FOLLOWERS = 4
};
enum {
    TIMEBASE_PERIOD = 1,
    TIMEBASE_FREQUENCY = 2,
    TIMEBASE_TRACEPOINT = 3,
    TIMEBASE_COUNTER = 4,
    TIMEBASE_RAW = 5,
    TIMEBASE_NAME = 10,
};
enum {
    FOLLOWER_COUNTER = 1,
    FOLLOWER_TRACEPOINT = 2,
    FOLLOWER_RAW = 3,
    FOLLOWER_NAME = 4
};
enum {
    COUNTER_CPU_CLOCK = 1,
    COUNTER_TASK_CLOCK = 3
};

// A note is an interned function name that no frame uses, so other readers pass it over: this
// prefix, and then a message of these fields. docs/formats.md describes them.
#define NOTE_PREFIX "trueprof note 1\n"
enum {
    NOTE_WINDOW = 1,
    NOTE_FUNCTION = 2,
    NOTE_VALUES = 3,
    NOTE_WINDOW_END = 4,
    NOTE_SYMBOLS = 5
};
enum {
    WINDOW_START_TIME = 1,
    WINDOW_TIME = 2,
    WINDOW_IS_OF_CPU = 3,
    WINDOW_HEADER = 4, // a pprof profile with no samples
    WINDOW_NOTED_COLUMNS = 5,
};
enum {
    DECLARED_NAME = 1,
    DECLARED_FILE = 2,
    DECLARED_SYSTEM_NAME = 3,
    DECLARED_START_LINE = 4
};
enum {
    VALUES_PID = 1,
    VALUES_CALLSTACK = 2,
    VALUES_HEAP = 3,
    VALUES_PAIRS = 4
};
