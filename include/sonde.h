/* Lets a C or C++ program choose what `sonde record` measures. There is nothing to link, and
 * without Sonde each call only looks at the environment. Any thread may call them; errno is kept.
 *
 *   sonde_pause()     stops recording this process, and the children that it starts from now on
 *   sonde_resume()    starts again, also after `sonde record --paused`
 *   sonde_mark(name)  names this moment, for `sonde report marks`
 *
 * Pauses do not nest. A name is cut to SONDE_MARK_MAX bytes. */
#ifndef SONDE_H
#define SONDE_H

#define SONDE_MARK_MAX 255

#ifdef __linux__

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* Names that end in an underscore are not for programs. Their values never change. */
#define SONDE_OPTION_ 0x536f6e64
#define SONDE_LEAD_ '\001'
#define SONDE_PAUSE_ 'p'
#define SONDE_RESUME_ 'r'
#define SONDE_MARK_ 'm'
#define SONDE_PART_ '+'

/* The external sampler is told of each new thread name, so the request is spelled out in those. */
static __inline__ void sonde_spell_(char request, const char *text)
{
    char own_name[16], piece[16];
    int length, left = SONDE_MARK_MAX;
    if (prctl(PR_GET_NAME, own_name, 0UL, 0UL, 0UL) != 0)
        return;
    do {
        for (length = 2; length < 15 && *text && left > 0; left--)
            piece[length++] = *text++;
        piece[0] = SONDE_LEAD_;
        piece[1] = request;
        piece[length] = '\0';
        if (*text && left > 0)
            piece[1] = SONDE_PART_;
        prctl(PR_SET_NAME, piece, 0UL, 0UL, 0UL);
    } while (piece[1] != request);
    prctl(PR_SET_NAME, own_name, 0UL, 0UL, 0UL);
}

/* The agent answers this option of prctl, which the kernel does not know. */
static __inline__ void sonde_request_(char request, const char *text)
{
    const char *recording = getenv("SONDE_RECORDING");
    int saved_errno = errno;
    if (recording && *recording == 'e')
        sonde_spell_(request, text);
    else if (recording)
        prctl(SONDE_OPTION_, 0L + request, text, 0UL, 0UL);
    errno = saved_errno;
}

#else
#define sonde_request_(request, text) ((void)(text))
#endif

static __inline__ void sonde_pause(void)
{
    sonde_request_(SONDE_PAUSE_, "");
}

static __inline__ void sonde_resume(void)
{
    sonde_request_(SONDE_RESUME_, "");
}

static __inline__ void sonde_mark(const char *name)
{
    sonde_request_(SONDE_MARK_, name ? name : "");
}

#endif
