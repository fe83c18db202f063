#include "serve/page.h"

#include <inttypes.h>

#include "base/hash.h"

#ifdef VIEWER_DIRECTORY
#define CONTENTS(file) ".incbin \"" VIEWER_DIRECTORY "/" file "\"\n"
#else
#define CONTENTS(file) ""
#endif
#define EMBED(name, file)                                                                  \
    __asm__(".pushsection .rodata\n" #name ":\n" CONTENTS(file) ".byte 0\n.popsection\n"); \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(viewer_script, "main.js");
EMBED(viewer_style, "main.css");

struct error *page_check(void)
{
    return *viewer_script ? NULL
                          : error_failure("this Sonde was built without its viewer; install the "
                                          "package npm, run scripts/deps and build it again");
}

// A '<' can only be in a string, where it could end the element.
static void add_data(struct text *out, const char *json)
{
    text_add(out, "<script type=\"application/json\" id=\"data\">");
    for (size_t length; *json; json += length + (json[length] != '\0')) {
        length = strcspn(json, "<");
        text_append(out, json, length);
        text_add(out, json[length] ? "\\u003c" : "");
    }
    text_add(out, "</script>\n");
}

void page_add(struct text *out, const char *json, struct text *policy)
{
    // The data cannot hold its own hash, so nothing in it can pass for the page's script.
    const char *content = json ? json : viewer_script;
    uint64_t nonce = XXH3_64bits(content, strlen(content));
    text_format(policy,
                "default-src 'none'; script-src 'nonce-%" PRIx64 "'; style-src 'nonce-%" PRIx64
                "'; img-src data:; connect-src %s; base-uri 'none'; form-action 'none'",
                nonce, nonce, json ? "'none'" : "'self'");
    text_format(out,
                PAGE_START
                "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<title>Sonde</title>\n<link rel=\"icon\" href=\"data:,\">\n"
                "<style nonce=\"%" PRIx64 "\">%s</style>\n<body>\n"
                "<noscript>This page needs JavaScript; 'sonde report' prints the same "
                "tables.</noscript>\n",
                policy->chars, nonce, viewer_style);
    if (json)
        add_data(out, json);
    text_format(out, "<script nonce=\"%" PRIx64 "\">%s</script>\n</html>\n", nonce, viewer_script);
}
