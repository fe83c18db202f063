// Fuzzes the reading of fat binaries, and of the cubins in them up to their line tables.
#include "binary/cuda/cubin.h"
#include "fuzz.h"

enum {
    MAX_EXPANDED = 1 << 20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(fatbin) fatbin = {0};
    fatbin_read(&fatbin, cursor_over(data, size));
    VECTOR_EACH(entry, &fatbin.entries) {
        REQUIRE(entry->stored.at >= data && entry->stored.end <= data + size);
        if (entry->size > MAX_EXPANDED)
            continue;
        struct open_cubin opened;
        const char *fault = cubin_open(&opened, &(struct cubin){*entry, UINT64_C(1) << 32});
        REQUIRE(!fault == !!opened.linked.elf &&
                (fault || opened.original.mapping.size == entry->size));
        elf_file_drop(&opened.debug);
        elf_file_drop(&opened.linked);
        elf_file_drop(&opened.original);
    }
    return 0;
}
