/* cmocka, and assertions for functions that return 0 or -errno. Include it after product headers.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/error.h"
#include "util/util.h"

/* cmocka defines its own fail() macro. */
#undef fail
#include <cmocka.h>

#define assert_success(expression) assert_int_equal(expression, 0)
