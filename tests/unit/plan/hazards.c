/* What real programs and libraries are found able to do. */
#include "subject.h"

static const struct hazards *hazards_of(const char *path)
{
    return plan_hazards(subject_open(path)->planner);
}

static void expect_calm(const char *path)
{
    const struct hazards *hazards = hazards_of(path);

    cr_expect_null(hazards->upsets_stacks, "%s %s", path, hazards->upsets_stacks);
    cr_expect_null(hazards->interrupts);
}

static void expect_upset(const char *path, const char *how, bool interrupts)
{
    const struct hazards *hazards = hazards_of(path);

    cr_assert_not_null(hazards->upsets_stacks, "%s is calm", path);
    expect_contains(hazards->upsets_stacks, how);
    cr_expect_eq(hazards->interrupts != NULL, interrupts, "%s: %s", path, hazards->interrupts);
}

Test(hazards, plain_c_is_calm)
{
    for (const char *const *variant = ARGV("gcc-0-none", "gcc-2-full", "gcc-3-none", "clang-0-full",
                                           "clang-2-none", "static");
         *variant; variant++)
        expect_calm(fixture_path(textf("plan/moved-%s", *variant)));
    expect_calm(fixture_path("plan/plain"));
    expect_calm(LIBRARY("libsqlite3.so.0"));
    expect_calm(LIBRARY("libm.so.6"));
}

Test(hazards, the_c_library_is_judged_by_its_users)
{
    expect_calm(LIBRARY("libc.so.6"));
    expect_calm(LIBRARY("ld-linux-x86-64.so.2"));
    expect_calm(LIBRARY("libgcc_s.so.1"));
}

Test(hazards, runtimes_are_found_however_they_are_linked)
{
    expect_upset(LIBRARY("libstdc++.so.6"), "unwind", false);
    expect_upset(fixture_path("plan/throws"), "unwind", false);
    expect_upset(fixture_path("plan/throws-embedded"), "unwind", false);
    expect_upset(fixture_path("plan/throws-static"), "unwind", false);
    expect_upset(fixture_path("plan/throws-stripped"), "unwind", false);
    expect_upset(fixture_path("plan/cancels"), "pthread_cancel", false);
    expect_upset(fixture_path("plan/goroutines"), "Go", false);
    cr_expect_not_null(hazards_of(fixture_path("plan/panics"))->upsets_stacks);
}

Test(hazards, other_stacks_rule_out_every_return_probe)
{
    expect_upset(fixture_path("plan/fibers"), "context", true);
    expect_upset(fixture_path("plan/fibers-by-hand"), "switches stacks", true);
    expect_upset(fixture_path("plan/fibers-stripped"), "switches stacks", true);
    expect_upset(fixture_path("plan/fibers-elsewhere"), "switches stacks", true);
    expect_upset(fixture_path("plan/altstack"), "sigaltstack", true);
}

Test(hazards, coroutines_made_of_longjmp_are_found_however_it_is_called)
{
    expect_upset(fixture_path("plan/carved"), "longjmp", false);
    expect_upset(fixture_path("plan/carved-no-plt"), "longjmp", false);
    expect_upset(fixture_path("plan/carved-static"), "longjmp", true);
}

Test(hazards, loading_and_execing_are_noted)
{
    const struct hazards *hazards = hazards_of(fixture_path("plan/plain-loads"));

    cr_expect(hazards->loads_code && hazards->execs);
    hazards = hazards_of(fixture_path("plan/moved-gcc-2-none"));
    cr_expect_not(hazards->loads_code || hazards->execs);
}
