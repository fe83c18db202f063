// Finds the loop statements of C and C++ by their keywords and brackets.
#include <ctype.h>

#include "binary/loop_statements.h"

// Other tokens are known by their first character.
enum {
    SMALL_NUMBER = 256,
    WORD,
    FOR,
    WHILE,
    DO,
    IF,
    ELSE,
    SWITCH,
    TAIL, // the `while` of a `do`
    END
};

struct token {
    uint32_t kind, line;
    uint32_t directive; // the line of a `#pragma omp` just before it, or 0
    uint32_t closer;    // the token that closes this bracket; else this one
};

struct tokens {
    VECTOR(struct token) list;
};

struct lexer {
    const char *at, *end;
    uint32_t line;
};

static bool sees(const struct lexer *lexer, const char *text)
{
    size_t length = strlen(text);
    return length <= (size_t)(lexer->end - lexer->at) && memcmp(lexer->at, text, length) == 0;
}

static void advance(struct lexer *lexer, size_t count)
{
    for (; count && lexer->at < lexer->end; count--)
        lexer->line += *lexer->at++ == '\n';
}

static void skip_past(struct lexer *lexer, const char *text, size_t length)
{
    const char *found = memmem(lexer->at, (size_t)(lexer->end - lexer->at), text, length);
    advance(lexer, found ? (size_t)(found - lexer->at) + length : SIZE_MAX);
}

// Stops at `closer` or at the end of the line, unless they are escaped.
static void skip_to(struct lexer *lexer, char closer)
{
    while (lexer->at < lexer->end && *lexer->at != closer && *lexer->at != '\n')
        advance(lexer, *lexer->at != '\\' ? 1 : sees(lexer, "\\\r\n") ? 3 : 2);
}

static void skip_literal(struct lexer *lexer)
{
    char quote = *lexer->at++;
    skip_to(lexer, quote);
    advance(lexer, 1);
}

// From the quote of R"mark(...)mark".
static void skip_raw_string(struct lexer *lexer)
{
    char closer[20] = ")";
    size_t length = 1;
    for (advance(lexer, 1); lexer->at < lexer->end && *lexer->at != '(' && length < 18;
         advance(lexer, 1))
        closer[length++] = *lexer->at;
    closer[length++] = '"';
    skip_past(lexer, closer, length);
}

// True if it is one of OpenMP.
static bool skip_directive(struct lexer *lexer)
{
    const char *start = lexer->at;
    while (lexer->at < lexer->end && *lexer->at != '\n') {
        if (sees(lexer, "/*"))
            skip_past(lexer, "*/", 2);
        else if (sees(lexer, "//"))
            skip_to(lexer, '\n');
        else
            advance(lexer, *lexer->at != '\\' ? 1 : sees(lexer, "\\\r\n") ? 3 : 2);
    }
    size_t length = (size_t)(lexer->at - start);
    return memmem(start, length, "pragma", 6) && memmem(start, length, "omp ", 4);
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

static uint32_t read_word(struct lexer *lexer)
{
    static const char *const keywords[] = {"for", "while", "do", "if", "else", "switch"};
    const char *start = lexer->at;
    bool is_number = isdigit((unsigned char)*start); // which may hold apostrophes
    while (lexer->at < lexer->end && (is_in_word(*lexer->at) || (is_number && *lexer->at == '\'')))
        lexer->at++;
    size_t length = (size_t)(lexer->at - start);
    if (length <= 3 && lexer->at[-1] == 'R' && sees(lexer, "\""))
        skip_raw_string(lexer);
    if (is_number &&
        (length == 1 || (length == 2 && (*start - '0') * 10 + start[1] - '0' <= LOOP_MAX_UNROLLED)))
        return SMALL_NUMBER;
    for (uint32_t i = 0; i < COUNT_OF(keywords); i++)
        if (*start == *keywords[i] && strlen(keywords[i]) == length &&
            memcmp(start, keywords[i], length) == 0)
            return FOR + i;
    return WORD;
}

static void read_tokens(struct tokens *tokens, struct lexer lexer)
{
    uint32_t directive = 0;
    while (lexer.at < lexer.end) {
        uint32_t line = lexer.line, next = (unsigned char)*lexer.at;
        if (isspace((int)next)) {
            advance(&lexer, 1);
        } else if (next == '/' && sees(&lexer, "//")) {
            skip_to(&lexer, '\n');
        } else if (next == '/' && sees(&lexer, "/*")) {
            advance(&lexer, 2);
            skip_past(&lexer, "*/", 2);
        } else if (next == '"' || next == '\'') {
            skip_literal(&lexer);
        } else if (next == '#') {
            directive = skip_directive(&lexer) && !directive ? line : directive;
        } else {
            uint32_t kind = is_in_word(*lexer.at) ? read_word(&lexer) : (unsigned char)*lexer.at++;
            uint32_t index = (uint32_t)tokens->list.count;
            *VECTOR_ADD(&tokens->list) = (struct token){kind, line, directive, index};
            directive = 0;
        }
    }
    uint32_t index = (uint32_t)tokens->list.count;
    *VECTOR_ADD(&tokens->list) = (struct token){END, lexer.line, 0, index};
}

static bool match_brackets(struct tokens *tokens)
{
    uint32_t open = NONE; // until it is closed, each bracket links to the one around it
    for (uint32_t i = 0; i < tokens->list.count; i++) {
        struct token *token = &tokens->list.items[i];
        if (token->kind == '(' || token->kind == '{') {
            token->closer = open;
            open = i;
        } else if (token->kind == ')' || token->kind == '}') {
            if (open == NONE || (tokens->list.items[open].kind == '(') != (token->kind == ')'))
                return false;
            struct token *opener = &tokens->list.items[open];
            open = opener->closer;
            opener->closer = i;
        }
    }
    return open == NONE;
}

// The token after this one, or after what it opens.
static uint32_t after(const struct token *tokens, uint32_t at)
{
    return tokens[at].kind == END ? at : tokens[at].closer + 1;
}

// The first token of the statement that a keyword governs.
static uint32_t body_of(const struct token *tokens, uint32_t keyword)
{
    uint32_t at = keyword + 1;
    if (tokens[keyword].kind == DO)
        return at;
    return after(tokens, tokens[at].kind == WORD ? at + 1 : at); // as in `if constexpr`
}

// A block ends it too, as after a macro or `try`, unless an expression goes on.
static uint32_t after_plain_statement(const struct token *tokens, uint32_t at)
{
    for (; tokens[at].kind != END && tokens[at].kind != '}' && tokens[at].kind != ')';
         at = after(tokens, at)) {
        uint32_t next = after(tokens, at);
        if (tokens[at].kind == ';' || (tokens[at].kind == '{' && tokens[next].kind >= WORD))
            return next;
    }
    return at;
}

static uint32_t after_statement(const struct token *tokens, uint32_t at)
{
    uint32_t open[32], depth = 0; // each `if` and `do` that may go on after the statement at hand
    for (;;) {
        for (uint32_t kind; (kind = tokens[at].kind) >= FOR && kind < TAIL && kind != ELSE;
             at = body_of(tokens, at))
            if ((kind == IF || kind == DO) && depth < COUNT_OF(open))
                open[depth++] = kind;
        at = tokens[at].kind == '{' ? after(tokens, at) : after_plain_statement(tokens, at);
        for (; depth && (open[depth - 1] != IF || tokens[at].kind != ELSE); depth--)
            at = open[depth - 1] == DO ? after_plain_statement(tokens, at) : at;
        if (!depth--)
            return at;
        at++; // past the `else`
    }
}

// As in "k < 3;" or "k <= 2;".
static bool is_short(const struct token *tokens, uint32_t keyword, uint32_t body)
{
    for (uint32_t at = keyword + 1; at + 3 < body; at++) {
        uint32_t bound = at + 1 + (tokens[at + 1].kind == '=');
        if (tokens[at].kind == '<' && tokens[bound].kind == SMALL_NUMBER &&
            tokens[bound + 1].kind == ';')
            return true;
    }
    return false;
}

static void add_loop(struct loop_statements *found, struct token *tokens, uint32_t keyword)
{
    uint32_t body = body_of(tokens, keyword), next = after_statement(tokens, body), tail = 0;
    if (tokens[keyword].kind == DO && tokens[next].kind == WHILE) {
        tokens[next].kind = TAIL;
        tail = tokens[next].line;
        next = after_plain_statement(tokens, next);
    }
    bool is_empty = tokens[body].kind == ';';
    const struct token *start = &tokens[keyword];
    *VECTOR_ADD(&found->list) =
        (struct loop_statement){.first = start->directive ? start->directive : start->line,
                                .line = start->line,
                                .body = tokens[body + (tokens[body].kind == '{')].line + is_empty,
                                .tail = tail,
                                .last = tokens[next - 1].line,
                                .is_short = is_short(tokens, keyword, body)};
}

bool loop_statements_scan_c(struct loop_statements *found, const char *text, size_t size)
{
    struct tokens tokens = {0};
    read_tokens(&tokens, (struct lexer){text, text + size, 1});
    bool balances = match_brackets(&tokens);
    for (uint32_t i = 0; balances && i < tokens.list.count; i++)
        if (tokens.list.items[i].kind >= FOR && tokens.list.items[i].kind <= DO)
            add_loop(found, tokens.list.items, i);
    VECTOR_FREE(&tokens.list);
    return balances;
}
