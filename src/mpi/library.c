#include "mpi/library.h"

#include <dlfcn.h>

static bool recognise_open_mpi(struct mpi_abi *abi, symbol_finder *find, void *context)
{
    *abi = (struct mpi_abi){.comm_size = 8,
                            .type_size = 8,
                            .request_size = 8,
                            .group_size = 8,
                            .status_size = 24,
                            .source_offset = 0,
                            .tag_offset = 4,
                            .any_source = -1,
                            .any_tag = -1,
                            .proc_null = -2,
                            .root = -4,
                            .undefined = -32766,
                            .thread_multiple = 3,
                            .cartesian = 1,
                            .graph = 2,
                            .distributed_graph = 3,
                            .in_place = 1,
                            .status_layout = STATUS_OF_OPEN_MPI,
                            .world = (uintptr_t)find(context, "ompi_mpi_comm_world"),
                            .self = (uintptr_t)find(context, "ompi_mpi_comm_self"),
                            .comm_null = (uintptr_t)find(context, "ompi_mpi_comm_null"),
                            .byte = (uintptr_t)find(context, "ompi_mpi_byte"),
                            .type_null = (uintptr_t)find(context, "ompi_mpi_datatype_null")};
    return abi->world && abi->self && abi->comm_null && abi->byte && abi->type_null;
}

static const struct mpi_abi mpich = {.comm_size = 4,
                                     .type_size = 4,
                                     .request_size = 4,
                                     .group_size = 4,
                                     .status_size = 20,
                                     .source_offset = 8,
                                     .tag_offset = 12,
                                     .any_source = -2,
                                     .any_tag = -1,
                                     .proc_null = -1,
                                     .root = -3,
                                     .undefined = -32766,
                                     .thread_multiple = 3,
                                     .cartesian = 2,
                                     .graph = 1,
                                     .distributed_graph = 3,
                                     .in_place = UINT64_MAX,
                                     .status_layout = STATUS_OF_MPICH,
                                     .status_ignore = 1,
                                     .statuses_ignore = 1,
                                     .world = 0x44000000,
                                     .self = 0x44000001,
                                     .comm_null = 0x04000000,
                                     .byte = 0x4c00010d,
                                     .type_null = 0x0c000000};

bool library_recognise(struct mpi_abi *abi, const char *file, symbol_finder *find, void *context)
{
    // The standard's own ABI may be a layer over either, with other handles.
    if (strstr(file, "mpi_abi"))
        return false;
    if (recognise_open_mpi(abi, find, context))
        return true;
    // The libraries that have agreed on MPICH's ABI share this version. Its MPI_DUP_FN is that
    // function.
    *abi = mpich;
    return strstr(file, ".so.12") && find(context, "MPIR_Dup_fn");
}

static bool is_handle_size(uint32_t size)
{
    return size == sizeof(uint32_t) || size == sizeof(uint64_t);
}

bool library_adapt(struct mpi_abi *abi, const char *adapter, void *(*open)(const char *, int))
{
    void *object = open(adapter, RTLD_NOW | RTLD_LOCAL);
    __typeof__(sonde_describe_mpi_1) *describe = object ? dlsym(object, MPI_ABI_FUNCTION) : NULL;
    if (!describe)
        return false;
    describe(abi);
    return is_handle_size(abi->comm_size) && is_handle_size(abi->type_size) &&
           is_handle_size(abi->request_size) && is_handle_size(abi->group_size) &&
           abi->status_size <= LIBRARY_MAX_STATUS;
}

bool library_find_functions(struct mpi_library *library, symbol_finder *find, void *context)
{
    bool has_all = true;
#define X(name, parameters)                       \
    library->name = find(context, "PMPI_" #name); \
    has_all &= library->name != NULL;
    LIBRARY_FUNCTIONS(X)
#undef X
    return has_all;
}
