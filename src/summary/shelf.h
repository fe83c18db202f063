// The directory that holds a summary. Its index names the other files by an identity of their own,
// and replaces the last one by a rename. Everything has checksums. So no death, rival or full disk
// can leave a wrong summary, only none.
#pragma once

#include "summary/digest.h"
#include "summary/inventory.h"

// Follows an experiment's name while it is analysed, so that the name can be found in what the
// summary says, and replaced by the one that it has later.
#define SHELF_NAME_MARK "/.//."

struct shelf {
    char *directory;
    uint64_t identity;
    int lock;          // -1 if there is none, as on some network file systems
    bool is_temporary; // then all goes when it is dropped
    bool is_writer, is_published;
};

// For reading, or for a rank that only adds a file.
struct shelf shelf_of(const char *experiment);
// Makes it and waits for its turn, after it has called `tell` once. Returns 0 or an error number.
int shelf_prepare(struct shelf *shelf, void (*tell)(void));
// The same for one among the temporary files.
int shelf_prepare_temporary(struct shelf *shelf);
// The caller frees it.
char *shelf_detail_path(const struct shelf *shelf, uint32_t number);
// A file that is to replace `name`. Gives a descriptor, or an error number below 0.
int shelf_open_draft(const struct shelf *shelf, const char *name);
// Puts it in place, unless there has been an `error`. Returns 0 or an error number.
int shelf_close_draft(const struct shelf *shelf, const char *name, int fd, int error);
// `name` is the experiment's, with the mark. Returns 0 or an error number.
int shelf_publish(struct shelf *shelf, const char *name, struct fingerprint *fingerprint,
                  struct digest *digest);
// False if there is no sound summary, or if it does not fit `inventory`, unless that is NULL.
// The digest's profile must be new, and is of no use after a failure.
bool shelf_read(const struct shelf *shelf, const char *experiment,
                const struct inventory *inventory, struct digest *digest);
void shelf_drop(struct shelf *shelf);

// The caller frees it.
char *shelf_rename(const char *text, const char *name, const char *experiment);
