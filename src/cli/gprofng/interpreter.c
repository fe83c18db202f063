// The interpreter of `sonde display text`. libedit is loaded only for a terminal.
#include <dlfcn.h>
#include <locale.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/gprofng/display.h"
#include "compat/gprofng/completion.h"
#include "compat/gprofng/script.h"
#include "profile/source_file.h"

#define LIBRARY "libedit.so.2"
#define PROMPT "(sonde) "

enum {
    HISTORY_LINES = 1000
};

// Its interface for programs that were written for readline.
static struct {
    char *(*readline)(const char *prompt);
    void (*using_history)(void);
    int (*add_history)(const char *line);
    int (*read_history)(const char *path);
    int (*write_history)(const char *path);
    void (*stifle_history)(int lines);
    char **(*rl_completion_matches)(const char *word, char *(*next)(const char *word, int state));
    char **(**rl_attempted_completion_function)(const char *word, int start, int end);
    int *rl_attempted_completion_over;
    char **rl_line_buffer;
    const char **rl_basic_word_break_characters;
} editor;

// Its callbacks have no argument for these.
static struct study *completed;
static struct completion candidates;

static bool load_editor(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    if (!library) // its name outside Debian
        library = dlopen("libedit.so.0", RTLD_LAZY);
#define FIND(name) (editor.name = dlsym(library, #name))
    return library && FIND(readline) && FIND(using_history) && FIND(add_history) &&
           FIND(read_history) && FIND(write_history) && FIND(stifle_history) &&
           FIND(rl_completion_matches) && FIND(rl_attempted_completion_function) &&
           FIND(rl_attempted_completion_over) && FIND(rl_line_buffer) &&
           FIND(rl_basic_word_break_characters);
#undef FIND
}

static char *next_candidate(const char *word, int state)
{
    static size_t next;
    (void)word;
    next = state ? next : 0;
    return next < candidates.words.count ? string_copy(candidates.words.items[next++]) : NULL;
}

static char **complete(const char *word, int start, int end)
{
    (void)end;
    SCOPED_FREE char *before = string_format("%.*s", start, *editor.rl_line_buffer);
    candidates = completion_find(completed, before, word);
    *editor.rl_attempted_completion_over = !candidates.wants_files;
    char **matches =
        candidates.words.count ? editor.rl_completion_matches(word, next_candidate) : NULL;
    completion_drop(&candidates);
    return matches;
}

// Makes its directory. NULL if the user has no home.
static char *find_history(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    char *path = state && *state == '/' ? string_format("%s/sonde/history", state)
                 : home && *home == '/' ? string_format("%s/.local/state/sonde/history", home)
                                        : NULL;
    for (char *slash = path; slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    return path;
}

static void run_line(struct study *study, const char *place, const char *line)
{
    struct error *error = script_run_line(study, line);
    fflush(study->out);
    if (error)
        console_say("%s%s", place, error->message);
    error_destroy(error);
}

static volatile sig_atomic_t is_interrupted;

static void note_interruption(int number)
{
    (void)number;
    is_interrupted = true;
}

// Ctrl-C gives up the line that is being typed. NULL at the end of the input.
static char *edit_line(void)
{
    struct sigaction earlier;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interruption}, &earlier);
    is_interrupted = false;
    char *line = editor.readline(PROMPT);
    sigaction(SIGINT, &earlier, NULL);
    if (line || !is_interrupted)
        return line;
    putchar('\n');
    return string_copy("");
}

static void edit_lines(struct study *study)
{
    setlocale(LC_CTYPE, "");
    completed = study;
    *editor.rl_attempted_completion_function = complete;
    *editor.rl_basic_word_break_characters = " \t\",";
    editor.using_history();
    editor.stifle_history(HISTORY_LINES);
    SCOPED_FREE char *history = find_history();
    if (history)
        editor.read_history(history);
    for (char *line; !study->has_quit && (line = edit_line()); free(line)) {
        if (*line)
            editor.add_history(line);
        if (*line && history)
            editor.write_history(history);
        run_line(study, "", line);
    }
    if (!study->has_quit)
        putchar('\n');
}

static void read_lines(struct study *study, bool is_terminal)
{
    SCOPED_FREE char *raw = NULL;
    size_t capacity = 0, number = 0;
    while (!study->has_quit) {
        if (is_terminal)
            fputs(PROMPT, stderr);
        ssize_t length = getline(&raw, &capacity, stdin);
        if (length < 0)
            break;
        struct arena arena = {0};
        SCOPED(source_file) file = source_file_split((uint8_t *)raw, (size_t)length, &arena);
        for (size_t i = 0; i < file.lines.count && !study->has_quit; i++)
            run_line(study,
                     is_terminal ? "" : arena_format(&arena, "standard input:%zu: ", ++number),
                     file.lines.items[i]);
        arena_deinit(&arena);
    }
}

void display_interpret(struct study *study)
{
    bool is_terminal = isatty(STDIN_FILENO), may_edit = is_terminal && isatty(STDOUT_FILENO);
    if (may_edit && load_editor()) {
        edit_lines(study);
        return;
    }
    if (may_edit)
        console_say("history and completion need the library " LIBRARY " (Debian: libedit2)");
    read_lines(study, is_terminal);
}
