/* What the tests of user/spec share. */
#pragma once

#include "spec/file.h"
#include "spec/parse.h"
#include "support/support.h"

/* A spec that lasts until the test ends. From here on, messages go to last_message(). */
struct spec *test_spec(void);
struct parse_scope test_scope(void);
/* What was said since the last call, which must have been exactly one message. */
const char *last_message(void);

/* The tree in prefix form, as in "(load4u (+ arg0 8))"; "-" for NULL. */
const char *show_expr(const struct expr *expr);
