/* libFuzzer's entry point. FUZZ_HARNESS names the harness. */
#include "harness.h"

/* libiberty drops a few bytes when a Rust name holds bad Punycode. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
{
    return "leak:print_ident";
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *name = getenv("FUZZ_HARNESS");
    const struct harness *harness = harness_find(name ? name : "");

    require(harness);
    harness_run(harness, bytes, size);
    return 0;
}
