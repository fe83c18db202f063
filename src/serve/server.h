// Listens on the loopback interface. One thread reads and judges all requests, so a stranger can
// hold no more than a descriptor; each that is admitted gets a thread of its own.
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "base/error.h"
#include "serve/http.h"

struct server {
    void *context;
    // Several threads may be in it at once.
    struct http_answer (*answer)(void *context, const struct http_request *request);
    // `server_open` sets these.
    int socket;
    unsigned port;
    char token[HTTP_TOKEN_LENGTH + 1];
    _Atomic unsigned busy; // threads
    sigset_t mask;
};

// Takes any free port for 0.
struct error *server_open(struct server *server, unsigned port);
// From now on SIGINT, SIGTERM and SIGHUP wait for `server_run`. Call it before any thread starts.
void server_catch_signals(struct server *server);
// Returns on one of those, with the socket closed. Threads may still be busy then.
void server_run(struct server *server);
