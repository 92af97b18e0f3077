/* Runs each seed and past finding through its harness. A crash, or a sanitizer, fails the test. */
#include "../../fuzz/harness.h"
#include "support/support.h"

#include <glob.h>

Test(fuzz, inputs_do_no_harm)
{
    glob_t inputs;

    cr_assert_eq(glob(source_path("tests/fuzz/inputs/*/*"), 0, NULL, &inputs), 0);
    for (size_t i = 0; i < inputs.gl_pathc; i++) {
        const char *path = inputs.gl_pathv[i];
        const char *folder = lbasename(textf("%.*s", (int)(lbasename(path) - path - 1), path));
        size_t size;
        const char *bytes = file_contents(path, &size);

        cr_assert(harness_find(folder), "%s has no harness", path);
        harness_run(harness_find(folder), bytes, size);
    }
    globfree(&inputs);
}
