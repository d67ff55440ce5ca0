/* The part of a feed's metadata that describes past attempts, and is valid without a copy. */
#pragma once

#include <jansson.h>

#include "feed/feed.h"
#include "feed/shrink.h"

/* Why the last update failed or was rejected. */
struct update_error {
	time_t failed_at; /* 0 if it succeeded */
	char text[ERROR_SIZE];
};

struct feed_history {
	struct update_error error;
	struct shrink_state shrink;
	struct feed_refusal refusal;
	struct feed_servers servers;
};

/* Returns a new JSON object, or nullptr if memory runs out. */
json_t *history_encode(const struct feed_history *history);
/* Fills the zeroed `history` from `object`, which may be nullptr. Skips what is malformed. */
void history_decode(json_t *object, struct feed_history *history);
