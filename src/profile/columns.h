// Changes to whole columns of values.
#pragma once

#include "profile/profile.h"

// Keeps these columns, in this order. An index may repeat.
void columns_select(struct profile *profile, const uint32_t *columns, size_t count);
// Rounds half away from zero.
void columns_scale(struct profile *profile, uint32_t column, double ratio);
int64_t columns_sum(const struct profile *profile, uint32_t column);
