#include "output/otf2.h"

#ifdef OTF2_LIBRARY_NAME

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#include "base/files.h"
#include "output/otf2_events.h"

#define ANCHOR ".otf2"

struct otf2_library otf2;

struct error *otf2_load(void)
{
    void *library = dlopen(OTF2_LIBRARY_NAME, RTLD_LAZY);
    bool has_all = library != NULL;
#define X(name) has_all = has_all && (otf2.name = dlsym(library, "OTF2_" #name));
    OTF2_FUNCTIONS(X)
#undef X
    return has_all ? NULL
                   : error_failure("the format otf2 needs the library " OTF2_LIBRARY_NAME
                                   "; install OTF2 (Debian: otf2-tools), or export paje or chrome");
}

static OTF2_ErrorCode note_failure(void *first, const char *file, uint64_t line,
                                   const char *function, OTF2_ErrorCode code, const char *format,
                                   va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS && *(OTF2_ErrorCode *)first == OTF2_SUCCESS)
        *(OTF2_ErrorCode *)first = code;
    return code;
}

static OTF2_FlushType always_flush(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)unused, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

// One chunk for each writer, where the library by itself would gather 128 MB.
static void *allocate(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **own,
                      uint64_t size)
{
    (void)unused, (void)type, (void)location;
    return *own ? NULL : (*own = memory_resize(NULL, size, 1));
}

static void free_all(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **own,
                     bool is_final)
{
    (void)unused, (void)type, (void)location, (void)is_final;
    free(*own);
    *own = NULL;
}

// Removes only what an archive has.
static void remove_archive(const char *stem)
{
    DIR *directory = opendir(stem);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (string_ends_with(entry->d_name, ".evt") || string_ends_with(entry->d_name, ".def"))
            unlinkat(dirfd(directory), entry->d_name, 0);
    if (directory)
        closedir(directory);
    SCOPED_FREE char *anchor = string_format("%s" ANCHOR, stem),
                     *definitions = string_format("%s.def", stem);
    rmdir(stem);
    unlink(definitions);
    unlink(anchor);
}

static struct error *clear_the_way(const char *stem, bool may_replace)
{
    static const char *const suffixes[] = {ANCHOR, ".def", ""};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        SCOPED_FREE char *path = string_format("%s%s", stem, suffixes[i]);
        if (!i && may_replace && access(path, F_OK) == 0)
            remove_archive(stem);
        if (access(path, F_OK) == 0)
            return error_failure("%s exists already; choose another name%s", path,
                                 i ? ", since the archive needs that one"
                                   : ", or replace it with -O");
    }
    return NULL;
}

static void fill(OTF2_Archive *handle, struct profile *profile)
{
    static const OTF2_FlushCallbacks flushing = {always_flush};
    static const OTF2_MemoryCallbacks memory = {allocate, free_all};
    struct otf2_archive archive = {profile, handle,
                                   .event_counts = NEW_ARRAY(uint64_t, profile->threads.count)};
    if (!otf2.Archive_SetFlushCallbacks(handle, &flushing, NULL) &&
        !otf2.Archive_SetMemoryCallbacks(handle, &memory, NULL) &&
        !otf2.Archive_SetCreator(handle, "Sonde " SONDE_VERSION) &&
        !otf2.Archive_SetSerialCollectiveCallbacks(handle) && !otf2.Archive_OpenEvtFiles(handle)) {
        otf2_write_events(&archive, profile);
        otf2_write_definitions(&archive);
    }
    free(archive.event_counts);
    arena_deinit(&archive.arena);
    VECTOR_FREE(&archive.regions);
    VECTOR_FREE(&archive.contexts);
    VECTOR_FREE(&archive.members);
    VECTOR_FREE(&archive.member_starts);
}

struct error *otf2_write(const char *path, bool may_replace, struct profile *profile)
{
    bool is_anchor = string_ends_with(path, ANCHOR) && strcmp(string_base_name(path), ANCHOR) != 0;
    SCOPED_FREE char *stem = is_anchor
                                 ? string_format("%.*s", (int)(strlen(path) - strlen(ANCHOR)), path)
                                 : string_format("%s/traces", path);
    TRY(clear_the_way(stem, may_replace));
    files_allow_many(); // each thread has one, and all are open at once
    OTF2_ErrorCode failure = OTF2_SUCCESS;
    otf2.Error_RegisterCallback(note_failure, &failure);
    SCOPED_FREE char *directory = string_copy(stem);
    OTF2_Archive *archive = otf2.Archive_Open(
        dirname(directory), string_base_name(stem), OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
        OTF2_CHUNK_SIZE_DEFINITIONS_DEFAULT, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive) {
        fill(archive, profile);
        otf2.Archive_Close(archive);
    }
    otf2.Error_RegisterCallback(NULL, NULL);
    if (archive && failure == OTF2_SUCCESS)
        return NULL;
    remove_archive(stem);
    return error_failure("cannot write %s: %s; choose another place", path,
                         otf2.Error_GetDescription(failure));
}

#else

struct error *otf2_load(void)
{
    return error_failure("this Sonde was built without OTF2; install its version 3 (Debian: "
                         "libotf2-trace-dev) and build again, or export paje or chrome");
}

struct error *otf2_write(const char *path, bool may_replace, struct profile *profile)
{
    (void)path, (void)may_replace, (void)profile;
    return otf2_load();
}

#endif
