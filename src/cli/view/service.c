#include "cli/view/service.h"

#include <limits.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/view/browser.h"
#include "cli/view/routes.h"
#include "output/escape.h"
#include "serve/page.h"
#include "serve/server.h"

#define API "/api/"

struct service {
    struct workspace *workspace;
    struct text page, policy;
    char *_Atomic signpost;
};

static void remove_signpost(struct service *service)
{
    SCOPED_FREE char *path = atomic_exchange(&service->signpost, NULL);
    if (path)
        unlink(path);
}

static void service_drop(struct service *service)
{
    text_drop(&service->page);
    text_drop(&service->policy);
}

static struct http_answer answer(void *context, const struct http_request *request)
{
    struct service *service = context;
    remove_signpost(service);
    if (strcmp(request->path, "/") == 0) {
        struct http_answer page = {HTTP_OK, "text/html", service->policy.chars};
        text_add(&page.body, service->page.chars);
        return page;
    }
    const struct route *route =
        string_starts_with(request->path, API) ? routes_find(request->path + strlen(API)) : NULL;
    if (!route)
        return http_refusal(HTTP_NOT_FOUND);
    struct http_answer result = {HTTP_OK, "application/json"};
    FILE *stream = reply_open_text(&result.body);
    struct error *error = routes_answer(route, service->workspace, &request->parameters, stream);
    fclose(stream);
    if (error) {
        result = (struct http_answer){HTTP_UNANSWERABLE, .body = result.body};
        escape_printable(&result.body, error->message);
        error_destroy(error);
    }
    text_add_char(&result.body, '\n');
    return result;
}

static void announce(const char *address, unsigned port, bool has_browser)
{
    puts(address);
    fflush(stdout);
    char host[HOST_NAME_MAX + 1] = "HOST";
    gethostname(host, sizeof host - 1);
    if (has_browser)
        console_say("opening that address in a browser; Ctrl-C ends the viewer");
    else
        console_say("open that address in a browser; from another machine, first run 'ssh -N -L "
                    "%u:127.0.0.1:%u %s' there. Ctrl-C ends the viewer",
                    port, port, host);
}

struct error *service_run(struct workspace *workspace, unsigned port, bool opens_browser,
                          const char *place)
{
    SCOPED(service) service = {workspace};
    struct server server = {&service, answer};
    TRY(server_open(&server, port));
    TRY(workspace_open(workspace));
    page_add(&service.page, NULL, &service.policy);
    server_catch_signals(&server);
    SCOPED_FREE char *address =
        string_format("http://127.0.0.1:%u/?token=%s%s", server.port, server.token, place);
    service.signpost = opens_browser ? browser_open(address) : NULL;
    announce(address, server.port, service.signpost != NULL);
    server_run(&server);
    remove_signpost(&service);
    if (server.busy) // a load may take minutes, and nothing is to be saved
        _exit(EXIT_SUCCESS);
    return NULL;
}
