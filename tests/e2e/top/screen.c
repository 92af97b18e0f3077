#include "screen.h"

#include <fcntl.h>
#include <libgen.h>
#include <regex.h>
#include <termios.h>
#include <unistd.h>

#define PROMPT "shell>"

static const char *tmuxv(const char *const *arguments)
{
    VEC(const char *) argv = {0};

    for (const char *const *word = ARGV("tmux", "-u", "-N", "-S", temp_path("tmux")); *word; word++)
        vec_push(&argv, *word);
    do
        vec_push(&argv, *arguments);
    while (*arguments++);

    struct child *client = child_wait(child_startv(keep(argv.items)));

    cr_assert_eq(client->status, 0, "%s", child_describe(client));
    return client->out.text;
}

#define tmux(...) tmuxv(ARGV(__VA_ARGS__))

static bool server_answers(void)
{
    return child_run("tmux", "-N", "-S", temp_path("tmux"), "show", "-g", "status")->status == 0;
}

void screen_open(int width, int height)
{
    const char *path = textf("PATH=%s:%s", dirname(keep(xstrdup(utally_path()))), getenv("PATH"));

    require_program("tmux");
    child_start("env", "-u", "NO_COLOR", "-u", "ENV", "LC_ALL=C.UTF-8", "tmux", "-D", "-S",
                temp_path("tmux"), "-f", temp_file("tmux.conf", "set -g status off\n"));
    await_condition(server_answers());
    tmux("new-session", "-d", "-x", textf("%d", width), "-y", textf("%d", height), "-c", temp_dir(),
         "env", path, textf("PS1=%s ", PROMPT), "dash", "-i");
    screen_await("^" PROMPT);
    screen_run("ulimit -c 0; modes=$(stty -g); echo started $?");
    screen_await("started 0");
}

void screen_resize(int width, int height)
{
    tmux("resize-window", "-x", textf("%d", width), "-y", textf("%d", height));
}

void screen_close(void)
{
    tmux("kill-server");
}

void screen_keysv(const char *const *keys)
{
    for (; *keys; keys++)
        tmux("send-keys", "--", *keys);
}

void screen_run(const char *line)
{
    screen_keys(line, "Enter");
}

static const char *squeeze(const char *text)
{
    char *squeezed = keep(xstrdup(text));
    char *to = squeezed;

    for (const char *from = text; *from; from++)
        if (*from != ' ' || from[1] != ' ')
            *to++ = *from;
    *to = '\0';
    return squeezed;
}

const char *screen_text(void)
{
    return squeeze(tmux("capture-pane", "-p"));
}

const char *screen_styled_text(void)
{
    return squeeze(tmux("capture-pane", "-p", "-e"));
}

static const char *await_match(const char *pattern, bool wanted)
{
    const char *text;
    regex_t regex;

    cr_assert_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    for (uint64_t start = now_ns(); !regexec(&regex, text = screen_text(), 0, NULL, 0) != wanted;)
        await_pause(start, textf("%s'%s' in\n%s", wanted ? "" : "no ", pattern, text));
    regfree(&regex);
    return text;
}

const char *screen_await(const char *pattern)
{
    return await_match(pattern, true);
}

void screen_await_gone(const char *pattern)
{
    await_match(pattern, false);
}

static pid_t shell_pid(void)
{
    return (pid_t)strtol(tmux("display-message", "-p", "#{pane_pid}"), NULL, 10);
}

void screen_stall(bool stalled)
{
    auto_close int device = open(textf("/proc/%d/fd/1", shell_pid()), O_WRONLY | O_NOCTTY);

    cr_assert_eq(tcflow(device, stalled ? TCOOFF : TCOON), 0);
}

pid_t screen_foreground(void)
{
    const char *field = strrchr(file_contents(textf("/proc/%d/stat", shell_pid()), NULL), ')');

    /* After the name: the state, parent, group, session, terminal and the terminal's group. */
    for (int i = 0; i < 6; i++)
        field = strchr(field + 1, ' ');
    return (pid_t)strtol(field, NULL, 10);
}

void expect_shell_back(int status)
{
    static int round;

    screen_await(PROMPT);
    await_condition(screen_foreground() == shell_pid());
    screen_run(textf("s=$?; [ $(stty -g) = $modes ]; echo round %d: $s $?", ++round));
    expect_contains(screen_await(textf("round %d: [0-9]", round)),
                    textf("round %d: %d 0\n", round, status));
    cr_expect_str_eq(tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}"),
                     "0 1 0\n");
}
