// Writes one data file from many threads. Signal-safe; call with all signals blocked.
// No descriptor stays open unless that is asked for, because programs close or count theirs. A
// failure ends the recording and never the program. writer.pml models how threads and readers share
// a chunk.
#pragma once

#include <limits.h>

#include "base/lock.h"
#include "format/chunk.h"
#include "format/records.h"

enum write_mode {
    WRITE_MAPPED,   // into shared pages of allocated space: nothing is lost when the process dies
    WRITE_BUFFERED, // by periodic writes, where a store to such a page could raise SIGBUS
};

struct data_file {
    struct lock lock;
    enum write_mode mode;
    int held;          // a descriptor, if above 0
    _Atomic int error; // why it takes no new chunk, or 0
    uint64_t end;      // of the last chunk
    uint64_t allocated;
    uint64_t budget;         // see budget.h; 0 for none
    _Atomic uint64_t exempt; // the bytes that do not count against it
    _Atomic uint32_t phases; // how many were drawn
    uint8_t *extent;         // the latest mapping of the file
    uint64_t extent_start, extent_end;
    struct stream *streams[STREAM_KINDS]; // by kind, those that have a buffer
    char path[PATH_MAX];
};

// A series of chunks with one writer at a time.
struct stream {
    struct data_file *file;
    struct chunk_header *chunk; // NULL before the first record
    uint32_t used, exempt;      // of the chunk
    uint32_t thread;            // whose samples these are, as new chunks must say
    uint64_t last_time;         // of the chunk's latest sample
    uint32_t writer, sequence;
    enum stream_kind kind;
    uint32_t max_size; // of a chunk
    uint32_t flushed;
    bool announced; // the buffer's header is in the file
    uint64_t offset, total_size;
    struct chunk_header *buffer;
    struct stream *next;
    struct stream *paths; // of a samples stream's writer, once both have a buffer
};

// The mode that is safe on the file system that holds `path`.
enum write_mode data_file_mode_for(const char *path);
// Makes a new file in the experiment, named apart from every other host, process and image.
// Returns 0 or an error number.
int data_file_create(struct data_file *file, const char *experiment, enum write_mode mode);
// The same in a folder that it shares with neighbouring ranks, so that no directory grows huge.
int data_file_create_for_rank(struct data_file *file, const char *experiment, enum write_mode mode,
                              uint32_t rank);
// Keeps it open under a high number, if it safely can, so that writes need no metadata operation.
// If the program closes or replaces that descriptor, it is forgotten.
void data_file_hold(struct data_file *file);
void data_file_let_go(struct data_file *file);
// Writes out every buffered stream, and gives back the space past the last chunk. Writing may go
// on afterwards. Returns a size that the file will never be below.
uint64_t data_file_settle(struct data_file *file);
// Frees the buffers of a buffered file, whose streams must still exist.
void data_file_drop(struct data_file *file);

// `stream` must outlive the file's last use.
void stream_init(struct stream *stream, struct data_file *file, enum stream_kind kind,
                 uint32_t writer);
// Seals the current chunk and starts one with room for `size` bytes.
bool stream_start_chunk(struct stream *stream, size_t size, uint64_t time);
// These give false if the record was dropped.
bool stream_write(struct stream *stream, enum record_kind kind, const void *record, uint64_t time);
bool stream_write_path(struct stream *stream, uint64_t first, uint64_t parent,
                       const uint64_t *frames, size_t count, uint64_t time);
// Sets the sample's delay from `time`.
bool stream_write_sample(struct stream *stream, struct record_sample *sample, uint64_t time);
// For a writer that encodes by itself, and has seen to it that there is room: where the next bytes
// go, and then where they end. These two need no blocked signals.
uint8_t *stream_space(struct stream *stream);
bool stream_commit(struct stream *stream, const uint8_t *end);
// Zeroed bytes of the file that stay mapped, in a chunk that stays open. NULL in a buffered file.
void *stream_lend(struct stream *stream, size_t size, uint64_t time);
// Makes what was written reach the file, if the mode does not do so by itself. Samples never get
// there before the paths and modules that they refer to.
void stream_flush(struct stream *stream);
// Checksums the current chunk; a later record starts a new one.
void stream_seal(struct stream *stream);

// Writes a file that holds one record, without touching any memory but the stack, as a child of
// vfork must. Leaves the file's name in `path`, which has room for PATH_MAX bytes.
bool data_file_write_single(char *path, const char *experiment, enum record_kind kind,
                            const void *record);
