// What reading and writing the protobuf wire format have in common.
#pragma once

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

enum {
    WIRE_MAX_VARINT_SIZE = 10
};
