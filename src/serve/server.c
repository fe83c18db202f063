#include "serve/server.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/sys.h"

enum {
    MOST_CALLERS = 256,
    MOST_BUSY = 32,
    STACK_BYTES = 8 << 20, // under `ulimit -s unlimited` the default is only 2 MB
    PATIENCE = 10,         // seconds for a request, and then for each part of its answer
};

// A connection whose request is being read. One that was refused is still read for a while, since
// closing it over unread bytes would destroy the answer.
struct caller {
    struct server *server;
    int fd;
    uint64_t deadline;
    bool is_refused;
    struct text head;
    struct http_request request;
};

static volatile sig_atomic_t is_stopped;

static void stop(int number)
{
    is_stopped = number;
}

static struct error *make_token(char *token)
{
    uint8_t bytes[HTTP_TOKEN_LENGTH / 2];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return error_failure("cannot make a token: %s; use --html", strerror(errno));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return NULL;
}

struct error *server_open(struct server *server, unsigned port)
{
    TRY(make_token(server->token));
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = server->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
        !bind(fd, (struct sockaddr *)&address, sizeof address) && !listen(fd, SOMAXCONN) &&
        !getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address})) {
        server->port = ntohs(address.sin_port);
        return NULL;
    }
    return error_failure("cannot listen on port %u of 127.0.0.1: %s; %s", port, strerror(errno),
                         port ? "choose another, or leave --port out" : "use --html");
}

static void send_all(int fd, const struct text *text, int flags)
{
    for (size_t sent = 0; sent < text->length;) {
        ssize_t size = send(fd, text->chars + sent, text->length - sent, MSG_NOSIGNAL | flags);
        if (size < 0 && errno != EINTR)
            return;
        sent += (size_t)MAX(size, 0);
    }
}

static void send_answer(int fd, struct http_answer answer, bool with_body, int flags)
{
    SCOPED(text) head = {0};
    http_add_head(&head, &answer);
    send_all(fd, &head, flags | MSG_MORE);
    if (with_body)
        send_all(fd, &answer.body, flags);
    shutdown(fd, SHUT_WR);
    text_drop(&answer.body);
}

static void hang_up(struct caller *caller)
{
    close(caller->fd);
    text_drop(&caller->head);
    parameters_drop(&caller->request.parameters);
    free(caller);
}

static void refuse(struct caller *caller, enum http_status status)
{
    if (!caller->is_refused)
        send_answer(caller->fd, http_refusal(status), true, MSG_DONTWAIT);
    caller->is_refused = true;
}

static void *serve(void *argument)
{
    struct caller *caller = argument;
    struct server *server = caller->server;
    setsockopt(caller->fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){PATIENCE},
               sizeof(struct timeval));
    send_answer(caller->fd, server->answer(server->context, &caller->request),
                caller->request.wants_body, 0);
    hang_up(caller);
    server->busy--;
    return NULL;
}

static bool hand_over(struct caller *caller)
{
    struct server *server = caller->server;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool is_started =
        ++server->busy <= MOST_BUSY && !pthread_create(&thread, &attributes, serve, caller);
    pthread_attr_destroy(&attributes);
    server->busy -= !is_started;
    return is_started;
}

// False once the caller has gone, or is another thread's.
static bool listen_to(struct caller *caller)
{
    char bytes[HTTP_MOST_HEAD];
    ssize_t size = recv(caller->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return true;
    if (size <= 0) {
        if (caller->head.length)
            refuse(caller, HTTP_BAD_REQUEST);
        hang_up(caller);
        return false;
    }
    if (caller->is_refused)
        return true;
    struct text *head = &caller->head;
    text_append(head, bytes, MIN((size_t)size, HTTP_MOST_HEAD - head->length));
    size_t length = http_head_length(head->chars, head->length);
    if (!length && head->length < HTTP_MOST_HEAD)
        return true;
    enum http_status status =
        length ? http_admit(head->chars, length, caller->server->token, &caller->request)
        : memchr(head->chars, '\n', head->length) ? HTTP_HEAD_TOO_LONG
                                                  : HTTP_TARGET_TOO_LONG;
    if (status == HTTP_OK && hand_over(caller))
        return false;
    refuse(caller, status == HTTP_OK ? HTTP_TOO_MANY : status);
    return true;
}

// Those that are left stay in order of arrival. Gives their number.
static size_t attend(struct caller **callers, const struct pollfd *polled, size_t count,
                     bool needs_room)
{
    size_t left = 0;
    uint64_t now = sys_clock(CLOCK_MONOTONIC);
    for (size_t i = 0; i < count; i++) {
        if (polled[i].revents && !listen_to(callers[i]))
            continue;
        if (now < callers[i]->deadline && !(needs_room && !i)) {
            callers[left++] = callers[i];
            continue;
        }
        if (callers[i]->head.length) // browsers open connections in advance
            refuse(callers[i], HTTP_TIMED_OUT);
        hang_up(callers[i]);
    }
    return left;
}

// They are then taken only while this thread waits with the old mask.
void server_catch_signals(struct server *server)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (signal(numbers[i], stop) == SIG_IGN && numbers[i] == SIGHUP) // as under nohup
            signal(SIGHUP, SIG_IGN);
        sigaddset(&caught, numbers[i]);
    }
    pthread_sigmask(SIG_BLOCK, &caught, &server->mask);
}

void server_run(struct server *server)
{
    struct caller *callers[MOST_CALLERS];
    struct pollfd polled[MOST_CALLERS + 1];
    size_t count = 0, most = MIN(MOST_CALLERS, MAX(sys_limit(RLIMIT_NOFILE) / 2, 1));
    while (!is_stopped) {
        for (size_t i = 0; i <= count; i++)
            polled[i] = (struct pollfd){i < count ? callers[i]->fd : server->socket, POLLIN};
        if (ppoll(polled, count + 1, count ? &(struct timespec){1} : NULL, &server->mask) < 0)
            continue;
        bool has_new = polled[count].revents;
        count = attend(callers, polled, count, has_new && count == most);
        int fd = has_new ? accept4(server->socket, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (fd >= 0)
            *(callers[count++] = NEW(struct caller)) =
                (struct caller){server, fd, sys_clock(CLOCK_MONOTONIC) + PATIENCE * NS_PER_SECOND};
        else if (has_new && errno != EAGAIN) // out of descriptors, so it stays ready
            sys_sleep(10 * NS_PER_MS);
    }
    while (count)
        hang_up(callers[--count]);
    close(server->socket);
}
