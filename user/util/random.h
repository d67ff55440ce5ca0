#pragma once

#include <stdlib.h>

#include "shared/types.h"

static inline u64 get_random_u64(void)
{
	u64 value;

	arc4random_buf(&value, sizeof(value));
	return value;
}
