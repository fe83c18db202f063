#include "output/gzip.h"

#include <sys/param.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 16,
    WITH_GZIP_HEADER = 16 + MAX_WBITS,
    MEMORY_LEVEL = 8,
};

struct gzip {
    z_stream deflation;
    FILE *stream;
};

struct gzip *gzip_start(FILE *stream)
{
    struct gzip *gzip = NEW(struct gzip);
    gzip->stream = stream;
    int status = deflateInit2(&gzip->deflation, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WITH_GZIP_HEADER,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    memory_checked(status == Z_OK ? gzip : NULL); // nothing else can be lacking
    return gzip;
}

static void drain(struct gzip *gzip, int flush)
{
    uint8_t block[BLOCK_SIZE];
    do {
        gzip->deflation.next_out = block;
        gzip->deflation.avail_out = sizeof block;
        deflate(&gzip->deflation, flush);
        fwrite(block, 1, sizeof block - gzip->deflation.avail_out, gzip->stream);
    } while (!gzip->deflation.avail_out);
    gzip->deflation.next_out = NULL;
}

void gzip_move(struct gzip *gzip, struct text *bytes)
{
    for (size_t at = 0; at < bytes->length; at += BLOCK_SIZE) {
        gzip->deflation.next_in = (const uint8_t *)bytes->chars + at;
        gzip->deflation.avail_in = (uInt)MIN(bytes->length - at, BLOCK_SIZE);
        drain(gzip, Z_NO_FLUSH);
    }
    text_truncate(bytes, 0);
}

void gzip_finish(struct gzip *gzip)
{
    drain(gzip, Z_FINISH);
    deflateEnd(&gzip->deflation);
    free(gzip);
}
