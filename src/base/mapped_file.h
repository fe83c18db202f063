// A whole regular file, mapped for reading. What is cut off the file meanwhile reads as zeros.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapped_file {
    uint8_t *bytes; // NULL if the file is empty; writes stay private
    size_t size;
    bool is_on_disk; // else it is an image in memory
    bool is_copy;    // on the heap
};

// Returns 0 or an error number. A FIFO or a device is refused with EINVAL and never opened.
int mapped_file_open(struct mapped_file *file, const char *path);
// The same, but a small file is copied, which is faster and does not hold up other threads.
int mapped_file_load(struct mapped_file *file, const char *path);
// Starts to read a range from the disk, and ends the kernel's own reading ahead in the file.
void mapped_file_fetch_only(const struct mapped_file *file, size_t start, size_t end);
// For a reader that has come to `position`: now and then evicts what lies behind it.
void mapped_file_pass(const struct mapped_file *file, size_t *evicted, size_t position);
// Frees the whole pages in a range that was not written to. They come back when next read.
void mapped_file_evict(const struct mapped_file *file, size_t offset, size_t size);
// How much of this process's memory holds pages of files.
size_t mapped_file_resident(void);
void mapped_file_drop(struct mapped_file *file);
