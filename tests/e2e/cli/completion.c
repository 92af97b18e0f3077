/* Presses Tab in real shells, in a terminal of the test's own, and reads the line. */
#include "support/support.h"

#define TMUX(...) child_run("tmux", "-f", "/dev/null", "-S", temp_path("tmux"), __VA_ARGS__)

static bool screen_has(const char *text)
{
    return strstr(TMUX("capture-pane", "-pJ")->out.text, text);
}

static void type(const char *keys)
{
    expect_exit(TMUX("send-keys", "-l", keys), 0, NULL);
}

static void start_shell(const char *shell, const char *setup)
{
    require_program("tmux");
    at_test_end(textf("tmux -S %s kill-server", temp_path("tmux")));
    temp_file("recording.json", "");
    expect_exit(
        TMUX("new-session", "-d", "-x", "200", "-c", temp_dir(),
             textf("HISTFILE= HOME=$PWD PATH=$(dirname %s):$PATH exec %s", utally_path(), shell)),
        0, NULL);
    type(textf("%s; echo \"$((6 * 7)) ready\"\n", setup));
    await_condition(screen_has("42 ready"));
}

/* The # shows that the shell has dealt with the Tab before it. */
static void expect_completion(const char *typed, const char *completed)
{
    type("\025\014"); /* clears the line and the screen */
    await_condition(!screen_has("#end"));
    type(textf("utally %s\t#end", typed));
    await_condition(screen_has("#end"));
    expect_contains(TMUX("capture-pane", "-pJ")->out.text, textf("utally %s#end", completed));
}

static void expect_completions(void)
{
    const char *time = textf("time -p %s", child_pid(fixture_start("cli/listed")));

    expect_completion("prof", "profile ");
    expect_completion("count --no-f", "count --no-follow ");
    expect_completion("profile --view ca", "profile --view callers ");
    expect_completion("profile --sort=inc", "profile --sort=inclusive ");
    expect_completion("time -o prom", "time -o prometheus:");
    expect_completion("stat --group python.ca", "stat --group python.calls ");
    expect_completion("list --pack post", "list --pack postgres ");
    expect_completion("report rec", "report recording.json ");
    expect_completion(textf("%s open_sh", time), textf("%s open_shop ", time));
    expect_completion(textf("%s libc:posix_memal", time), textf("%s libc:posix_memalign ", time));
    expect_completion(textf("%s shop::pr", time), textf("%s shop::price ", time));
    expect_completion(textf("%s usdt:shop:so", time), textf("%s usdt:shop:sold ", time));
    expect_completion("count f -- cat rec", "count f -- cat recording.json ");
}

Test(completion, in_bash)
{
    start_shell("bash --norc", textf(". /usr/share/bash-completion/bash_completion; . %s",
                                     source_path("packaging/completion/utally.bash")));
    expect_completions();
}

Test(completion, in_zsh)
{
    require_program("zsh");
    start_shell("zsh -f", textf("bindkey -e; fpath+=(%s); autoload compinit; compinit -uD",
                                source_path("packaging/completion")));
    expect_completions();
}
