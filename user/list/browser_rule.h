/* Recognises Adblock rules that only a browser can enforce. They can start like a key. */
#pragma once

#include "list/span.h"

/* Returns whether `line` is `SITE,...##selector`, or the same with #@#, #?#, #$#, #%# or $$. */
bool is_cosmetic_rule(struct span line);

/* Returns whether `line`, which no format could parse, is a cosmetic rule or a URL pattern. */
bool is_browser_rule(struct span line);
