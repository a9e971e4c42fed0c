// Runs a seccomp filter on a system call that has not been made.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>

// Whether it kills or signals the caller. A program that cannot be followed counts as doing so.
bool seccomp_filter_is_fatal(const struct sock_filter *program, size_t size,
                             const struct seccomp_data *call);
