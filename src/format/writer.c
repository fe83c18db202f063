#include "format/writer.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/fixed_text.h"

enum {
    MIN_CHUNK_SIZE = 256,
    FIRST_EXTENT_SIZE = 8 * 1024, // enough for most short processes
    MIN_EXTENT_SIZE = 64 * 1024,
    MAX_EXTENT_SIZE = 4 * 1024 * 1024,
    NAME_ATTEMPTS = 8,
    RANKS_IN_FOLDER = 256,
    HELD_DESCRIPTOR = 1023, // or the highest that is allowed; programs fill their table from below
    LEAST_DESCRIPTORS = 256,
    HELD_POSITION = 0x536f6e65, // tells ours from one that the program has put in its place
};

enum write_mode data_file_mode_for(const char *path)
{
    // Only these are known to overwrite in place. An overlay hides what lies under it.
    uint64_t type, free_bytes;
    sys_file_system(-1, path, &type, &free_bytes);
    bool in_place = type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == TMPFS_MAGIC;
    return in_place ? WRITE_MAPPED : WRITE_BUFFERED;
}

static int create_in_folder(char *path)
{
    char *slash = strrchr(path, '/');
    *slash = '\0';
    SYS(SYS_mkdirat, AT_FDCWD, path, 0777);
    *slash = '/';
    return sys_open(path, O_WRONLY | O_CREAT | O_EXCL);
}

// The first ranks need no folder.
static int create_named(char *path, const char *experiment, uint32_t rank)
{
    struct utsname names = {0};
    SYS(SYS_uname, &names);
    for (char *c = names.nodename; *c; c++)
        if (*c == '/' || *c == '.' || *c <= ' ')
            *c = '_';
    int fd = -EEXIST;
    for (int attempt = 0; fd == -EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        struct fixed_text text = fixed_text_in(path, PATH_MAX);
        fixed_text_add(&text, experiment);
        fixed_text_add(&text, "/" EXPERIMENT_DATA "/");
        if (rank >= RANKS_IN_FOLDER) {
            fixed_text_add_number(&text, rank - rank % RANKS_IN_FOLDER);
            fixed_text_add(&text, "/");
        }
        fixed_text_add(&text, names.nodename);
        fixed_text_add(&text, "-");
        fixed_text_add_number(&text, (uint64_t)sys_getpid());
        fixed_text_add(&text, "-");
        fixed_text_add_number(&text, sys_clock(CLOCK_REALTIME));
        fixed_text_add(&text, DATA_FILE_SUFFIX);
        fd = text.overflowed ? -ENAMETOOLONG : sys_open(path, O_WRONLY | O_CREAT | O_EXCL);
        if (fd == -ENOENT && rank >= RANKS_IN_FOLDER)
            fd = create_in_folder(path);
    }
    return fd;
}

int data_file_create(struct data_file *file, const char *experiment, enum write_mode mode)
{
    return data_file_create_for_rank(file, experiment, mode, 0);
}

int data_file_create_for_rank(struct data_file *file, const char *experiment, enum write_mode mode,
                              uint32_t rank)
{
    memset(file, 0, offsetof(struct data_file, path));
    file->mode = mode;
    int fd = create_named(file->path, experiment, rank);
    if (fd < 0)
        file->error = -fd;
    else
        sys_close(fd);
    return file->error;
}

void data_file_hold(struct data_file *file)
{
    uint64_t limit = sys_limit(RLIMIT_NOFILE);
    if (limit < LEAST_DESCRIPTORS || descriptors_have_other_threads())
        return;
    int fd = sys_open(file->path, O_RDWR);
    if (fd < 0)
        return;
    if (SYS(SYS_lseek, fd, HELD_POSITION, SEEK_SET) == HELD_POSITION)
        file->held = (int)SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, MIN(HELD_DESCRIPTOR, limit - 1));
    sys_close(fd);
}

// The file system is not asked, as it would be by fstat.
static bool is_held(struct data_file *file)
{
    if (file->held > 0 && SYS(SYS_lseek, file->held, 0, SEEK_CUR) != HELD_POSITION)
        file->held = 0;
    return file->held > 0;
}

void data_file_let_go(struct data_file *file)
{
    if (is_held(file))
        sys_close(file->held);
    file->held = 0;
}

static void note_failure(struct data_file *file, int error)
{
    // The program may give descriptors and memory back, so a later attempt can succeed.
    if (error != EMFILE && error != ENFILE && error != ENOMEM && error != EINTR && !file->error)
        file->error = error;
}

// One piece of work on the file, which is opened for it unless it is held.
struct access {
    struct data_file *file;
    int (*work)(int fd, struct access *access);
    uint64_t end;
    struct stream *stream;
    const struct chunk_header *header;
    int error;
};

static void open_and_work(void *argument)
{
    struct access *access = argument;
    int fd = sys_open(access->file->path, O_RDWR);
    access->error = fd < 0 ? -fd : access->work(fd, access);
    if (fd >= 0)
        sys_close(fd);
}

// Returns 0 or an error number. `end` is how far into the file the work reaches.
static int access_file(struct access access)
{
    if (access.end > sys_limit(RLIMIT_FSIZE)) // the kernel would send SIGXFSZ
        access.error = EFBIG;
    else if (is_held(access.file))
        access.error = access.work(access.file->held, &access);
    else
        descriptors_isolate(open_and_work, &access);
    note_failure(access.file, access.error);
    return access.error;
}

static int allocate_and_map(int fd, struct access *access)
{
    struct data_file *file = access->file;
    uint64_t start = file->end & -(uint64_t)sys_page_size(), end = access->end;
    int error = -sys_allocate(fd, file->end, end - file->end);
    // ext2 and ext3 cannot. Elsewhere a page that was written costs a third when it is first used.
    static char zeros[16 * SYS_LEAST_PAGE];
    if (error == EOPNOTSUPP || (!error && end - file->end >= sizeof zeros)) {
        error = 0;
        for (uint64_t at = file->end; at < end && !error; at += sizeof zeros - at % sizeof zeros)
            error = -sys_write_at(fd, zeros, MIN(sizeof zeros - at % sizeof zeros, end - at), at);
    }
    if (error)
        return error;
    if (end > file->extent_end) { // earlier extents stay mapped, since open chunks lie in them
        uint8_t *extent = sys_map(end - start, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
        if (!extent)
            return ENOMEM;
        SYS(SYS_madvise, extent, end - start, MADV_DONTFORK);
        SYS(SYS_madvise, extent, end - start, MADV_RANDOM); // no read-ahead of empty pages
        file->extent = extent;
        file->extent_start = start;
        file->extent_end = end;
    }
    file->allocated = end;
    return 0;
}

// Space comes in extents that grow with the file, so that few system calls are needed and little
// is left over when the process is killed.
static int extend(struct data_file *file, uint64_t needed)
{
    uint64_t step =
        file->end ? MIN(MAX(file->end / 8, MIN_EXTENT_SIZE), MAX_EXTENT_SIZE) : FIRST_EXTENT_SIZE;
    if (file->budget) // what a killed process leaves must fit too
        step = MIN(step,
                   (file->budget + file->exempt - MIN(file->end, file->budget + file->exempt)) / 2);
    uint64_t wanted = needed <= file->extent_end ? file->extent_end : file->end + step;
    uint64_t end = MAX(needed, MIN(wanted, sys_limit(RLIMIT_FSIZE)));
    return access_file((struct access){.file = file, .work = allocate_and_map, .end = end});
}

static struct stream *find_writer(struct stream *list, uint32_t writer)
{
    while (list && list->writer != writer)
        list = list->next;
    return list;
}

static struct chunk_header *stream_buffer(struct stream *stream)
{
    if (stream->buffer || !(stream->buffer = sys_map_zeroed(stream->max_size)))
        return stream->buffer;
    struct stream **lists = stream->file->streams;
    stream->next = lists[stream->kind];
    lists[stream->kind] = stream;
    if (stream->kind != STREAM_PROCESS) {
        struct stream *paths = find_writer(lists[STREAM_PATHS], stream->writer);
        struct stream *samples = find_writer(lists[STREAM_SAMPLES], stream->writer);
        if (samples)
            samples->paths = paths;
    }
    return stream->buffer;
}

static struct chunk_header *allocate_chunk(struct stream *stream, size_t size)
{
    struct data_file *file = stream->file;
    uint64_t end = file->end + size;
    if (file->error || (file->mode == WRITE_MAPPED && end > file->allocated && extend(file, end)))
        return NULL;
    struct chunk_header *chunk = file->mode == WRITE_MAPPED
                                     ? (void *)(file->extent + (file->end - file->extent_start))
                                     : stream_buffer(stream);
    if (chunk) {
        stream->offset = file->end;
        file->end = end;
        // Each further thread needs a first chunk, whatever the rate.
        bool is_overhead = stream->kind != STREAM_PROCESS && stream->writer && !stream->sequence;
        file->exempt += stream->kind >= STREAM_EVENTS || is_overhead ? size : 0;
    }
    return chunk;
}

// At every step the file is sound for a reader, and if the process dies: the header comes before
// the payload, and the payload before the count that covers it.
static int write_new_bytes(int fd, struct access *access)
{
    struct stream *stream = access->stream;
    const struct chunk_header *header = access->header;
    size_t fixed = offsetof(struct chunk_header, committed);
    int result = 0;
    if (!stream->announced) {
        struct chunk_header empty = {0};
        memcpy(&empty, header, fixed);
        result = sys_write_at(fd, &empty, sizeof empty, stream->offset);
        stream->announced = !result;
    }
    if (!result)
        result = sys_write_at(fd, (uint8_t *)(stream->chunk + 1) + stream->flushed,
                              header->committed - stream->flushed,
                              stream->offset + sizeof *header + stream->flushed);
    if (!result)
        result = sys_write_at(fd, (const uint8_t *)header + fixed, sizeof *header - fixed,
                              stream->offset + fixed);
    return -result;
}

static uint32_t committed_so_far(const struct stream *stream)
{
    return stream && stream->chunk
               ? atomic_load_explicit(&stream->chunk->committed, memory_order_acquire)
               : 0;
}

static bool is_behind(const struct stream *stream, uint32_t committed)
{
    return stream && stream->chunk &&
           (!stream->announced || committed != stream->flushed || stream->chunk->seal);
}

static int write_up_to(struct stream *stream, uint32_t committed)
{
    if (!is_behind(stream, committed))
        return 0;
    struct chunk_header *chunk = stream->chunk;
    struct chunk_header header = {.committed = committed, .seal = chunk->seal};
    memcpy(&header, chunk, offsetof(struct chunk_header, committed));
    int error = access_file((struct access){.file = stream->file,
                                            .work = write_new_bytes,
                                            .end = stream->offset + sizeof header + committed,
                                            .stream = stream,
                                            .header = &header});
    if (!error)
        stream->flushed = committed;
    return error;
}

// Needs the lock. Any thread may call it: committed bytes never change. Returns an error number.
static int write_buffer(struct stream *stream)
{
    if (stream->file->mode != WRITE_BUFFERED)
        return 0;
    // Read before the streams that it refers to, it covers no sample that is newer than they are.
    uint32_t committed = committed_so_far(stream);
    int error = 0;
    if (stream->kind >= STREAM_SAMPLES && is_behind(stream, committed)) {
        for (struct stream *other = stream->file->streams[STREAM_PROCESS]; other && !error;
             other = other->next)
            error = write_up_to(other, committed_so_far(other));
        if (!error)
            error = write_up_to(stream->paths, committed_so_far(stream->paths));
    }
    return error ? error : write_up_to(stream, committed);
}

// Needs the lock. False if the chunk could not be saved, and so stays open.
static bool seal_chunk(struct stream *stream)
{
    struct chunk_header *chunk = stream->chunk;
    if (!chunk)
        return true;
    atomic_store_explicit(&chunk->seal, chunk_seal(chunk + 1, stream->used), memory_order_release);
    if (write_buffer(stream)) {
        chunk->seal = 0;
        return false;
    }
    // The pages stay in the page cache, but no longer count as the program's memory.
    if (stream->file->mode == WRITE_MAPPED && chunk->capacity > 4 * sys_page_size()) {
        uintptr_t first_page = (uintptr_t)chunk & -(uintptr_t)sys_page_size();
        SYS(SYS_madvise, first_page, chunk->capacity, MADV_DONTNEED);
    }
    stream->chunk = NULL;
    stream->total_size += stream->used;
    return true;
}

uint64_t data_file_settle(struct data_file *file)
{
    lock_acquire(&file->lock);
    for (int kind = STREAM_PROCESS; kind < STREAM_KINDS; kind++)
        for (struct stream *stream = file->streams[kind]; stream; stream = stream->next)
            write_buffer(stream);
    if (file->allocated > file->end && sys_truncate(file->path, file->end) == 0)
        file->allocated = file->end;
    struct stat status = {0};
    sys_stat(AT_FDCWD, file->path, &status, 0);
    uint64_t size = MIN((uint64_t)status.st_size, file->end);
    lock_release(&file->lock);
    return size;
}

void data_file_drop(struct data_file *file)
{
    for (int kind = STREAM_PROCESS; kind < STREAM_KINDS; kind++)
        for (struct stream *stream = file->streams[kind]; stream; stream = stream->next)
            sys_unmap(stream->buffer, stream->max_size);
}

void stream_init(struct stream *stream, struct data_file *file, enum stream_kind kind,
                 uint32_t writer)
{
    *stream =
        (struct stream){.file = file, .kind = kind, .writer = writer, .max_size = CHUNK_MAX_SIZE};
}

static void fill_header(struct chunk_header *chunk, struct chunk_header fields)
{
    fields.magic = CHUNK_MAGIC;
    fields.version = FORMAT_VERSION;
    fields.header_checksum = chunk_header_checksum(&fields);
    // The magic comes last, so that a death in between leaves no header instead of a bad one.
    memcpy(&chunk->version, &fields.version, sizeof fields - sizeof fields.magic);
    __atomic_store_n(&chunk->magic, CHUNK_MAGIC, __ATOMIC_RELEASE);
}

bool stream_start_chunk(struct stream *stream, size_t size, uint64_t time)
{
    size += sizeof(struct chunk_header);
    if (size > stream->max_size || stream->file->error)
        return false;
    // Chunks grow with their stream, so that the unused end of the last is a small share.
    uint64_t share = (stream->total_size + stream->used) / 8;
    if (stream->file->budget &&
        stream->kind < STREAM_EVENTS) // or it would pass over a stage of that
        share = MIN(share, stream->file->budget / 64);
    size = MAX(size, MIN(MAX(share, MIN_CHUNK_SIZE), stream->max_size));
    size = roundup(size, CHUNK_ALIGNMENT);
    if (stream->chunk && stream->exempt) // those records' share of the header and the unused end
        stream->file->exempt += (sizeof *stream->chunk + stream->chunk->capacity - stream->used) *
                                stream->exempt / stream->used;
    stream->exempt = 0;
    lock_acquire(&stream->file->lock);
    struct chunk_header *chunk = seal_chunk(stream) ? allocate_chunk(stream, size) : NULL;
    if (chunk) {
        fill_header(chunk, (struct chunk_header){.stream = (uint16_t)stream->kind,
                                                 .writer = stream->writer,
                                                 .start_time = time,
                                                 .sequence = stream->sequence++,
                                                 .thread = stream->thread,
                                                 .capacity = (uint32_t)(size - sizeof *chunk)});
        stream->chunk = chunk;
        stream->used = stream->flushed = 0;
        stream->announced = false;
        stream->last_time = time;
    }
    lock_release(&stream->file->lock);
    return chunk != NULL;
}

uint8_t *stream_space(struct stream *stream)
{
    // A reader that comes upon these bytes must be able to find their header, whichever thread
    // wrote that.
    atomic_thread_fence(memory_order_release);
    return (uint8_t *)(stream->chunk + 1) + stream->used;
}

static uint8_t *reserve(struct stream *stream, size_t size, uint64_t time)
{
    bool fits = stream->chunk && size <= stream->chunk->capacity - stream->used;
    return fits || stream_start_chunk(stream, size, time) ? stream_space(stream) : NULL;
}

bool stream_commit(struct stream *stream, const uint8_t *end)
{
    stream->used = (uint32_t)(end - (uint8_t *)(stream->chunk + 1));
    atomic_store_explicit(&stream->chunk->committed, stream->used, memory_order_release);
    return true;
}

void *stream_lend(struct stream *stream, size_t size, uint64_t time)
{
    stream->max_size = (uint32_t)(sizeof(struct chunk_header) + size);
    uint8_t *bytes = stream->file->mode == WRITE_MAPPED ? reserve(stream, size, time) : NULL;
    if (bytes)
        stream_commit(stream, bytes + size);
    stream->chunk = NULL;
    return bytes;
}

bool stream_write(struct stream *stream, enum record_kind kind, const void *record, uint64_t time)
{
    size_t size = record_size(kind, record);
    uint8_t *out = reserve(stream, size, time);
    bool is_about_thread = kind == RECORD_THREAD || kind == RECORD_THREAD_NAME ||
                           kind == RECORD_THREAD_CLOCK || kind == RECORD_COUNT ||
                           kind == RECORD_TALLIES;
    if (out &&
        (kind == RECORD_CALLS || (is_about_thread && stream->thread))) { // none can be thinned
        stream->file->exempt += size;
        stream->exempt += (uint32_t)size;
    }
    return out && stream_commit(stream, record_encode(out, kind, record));
}

bool stream_write_path(struct stream *stream, uint64_t first, uint64_t parent,
                       const uint64_t *frames, size_t count, uint64_t time)
{
    uint8_t *out = reserve(stream, record_path_size(first, parent, frames, count), time);
    return out && stream_commit(stream, record_encode_path(out, first, parent, frames, count));
}

bool stream_write_sample(struct stream *stream, struct record_sample *sample, uint64_t time)
{
    uint8_t *out = reserve(stream, RECORD_SAMPLE_MAX, time);
    if (!out)
        return false;
    sample->delay = time > stream->last_time ? time - stream->last_time : 0;
    stream->last_time += sample->delay;
    return stream_commit(stream, record_encode_sample(out, sample));
}

void stream_flush(struct stream *stream)
{
    if (stream->file->mode != WRITE_BUFFERED)
        return;
    lock_acquire(&stream->file->lock);
    write_buffer(stream);
    lock_release(&stream->file->lock);
}

void stream_seal(struct stream *stream)
{
    lock_acquire(&stream->file->lock);
    seal_chunk(stream);
    lock_release(&stream->file->lock);
}

bool data_file_write_single(char *path, const char *experiment, enum record_kind kind,
                            const void *record)
{
    uint32_t size = (uint32_t)record_size(kind, record);
    uint64_t words[(sizeof(struct chunk_header) + size) / sizeof(uint64_t) + 1];
    struct chunk_header *chunk = (struct chunk_header *)words;
    record_encode((uint8_t *)(chunk + 1), kind, record);
    fill_header(chunk, (struct chunk_header){.start_time = sys_clock(CLOCK_MONOTONIC),
                                             .capacity = size,
                                             .committed = size,
                                             .seal = chunk_seal(chunk + 1, size)});
    if (sizeof *chunk + size > sys_limit(RLIMIT_FSIZE))
        return false;
    int fd = create_named(path, experiment, 0);
    if (fd < 0)
        return false;
    sys_write_at(fd, chunk, sizeof *chunk + size, 0);
    sys_close(fd);
    return true;
}
