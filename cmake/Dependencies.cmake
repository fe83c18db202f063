set(missing "")

# Sets NAME_LIBRARY, unless the library is "-", and adds the header's directory.
macro(require name header library package)
    find_path(${name}_INCLUDE ${header})
    if(NOT "${library}" STREQUAL "-")
        find_library(${name}_LIBRARY ${library})
    endif()
    if(${name}_INCLUDE AND (${name}_LIBRARY OR "${library}" STREQUAL "-"))
        include_directories(SYSTEM ${${name}_INCLUDE})
    else()
        list(APPEND missing ${package})
    endif()
endmacro()

require(ELF gelf.h elf libelf-dev)
require(DW elfutils/libdw.h dw libdw-dev)
# The agent needs it on x86-64. Elsewhere it only serves to read x86 binaries.
find_path(ZYDIS_INCLUDE Zydis/Decoder.h)
find_library(ZYDIS_LIBRARY libZydis.so)
if(SONDE_PROCESSOR STREQUAL x86_64 OR (ZYDIS_INCLUDE AND ZYDIS_LIBRARY))
    require(ZYDIS Zydis/Decoder.h libZydis.so libzydis-dev)
else()
    set(ZYDIS_LIBRARY "")
    message(STATUS "Leaving out the instructions of x86 binaries, which need libzydis-dev")
endif()
require(IBERTY libiberty/demangle.h iberty libiberty-dev)
require(ZLIB zlib.h z zlib1g-dev)
require(ZSTD zstd.h zstd libzstd-dev)
require(LZMA lzma.h lzma liblzma-dev)
require(XXHASH xxhash.h - libxxhash-dev)
require(SQLITE sqlite3.h - libsqlite3-dev) # the library is loaded only for an export

if(missing)
    list(JOIN missing " " missing)
    message(FATAL_ERROR "Missing libraries, by their Debian names: ${missing}. Run scripts/deps, "
                        "or give their prefix in CMAKE_PREFIX_PATH.")
endif()

# Without it, zlib does the same in over twice the time.
find_path(DEFLATE_INCLUDE libdeflate.h)
find_library(DEFLATE_LIBRARY deflate)
if(DEFLATE_INCLUDE AND DEFLATE_LIBRARY)
    include_directories(SYSTEM ${DEFLATE_INCLUDE})
    add_compile_definitions(HAVE_LIBDEFLATE)
    set(optional_libraries ${DEFLATE_LIBRARY})
endif()

# Only its header is needed here. The library is loaded when a name asks for it.
find_path(PFM_INCLUDE perfmon/pfmlib.h)
if(PFM_INCLUDE)
    include_directories(SYSTEM ${PFM_INCLUDE})
else()
    message(STATUS "Leaving out the processor's native event names, which need libpfm4-dev")
endif()

include(CheckCSourceCompiles)

# The same goes for this one, which is loaded by the name that it has for its version.
find_path(OTF2_INCLUDE otf2/otf2.h)
find_library(OTF2_LIBRARY NAMES otf2 open-trace-format2)
if(OTF2_INCLUDE AND OTF2_LIBRARY)
    set(CMAKE_REQUIRED_INCLUDES ${OTF2_INCLUDE})
    check_c_source_compiles("
        #include <otf2/otf2.h>
        int main(void) { return OTF2_COMM_FLAG_NONE; }" OTF2_IS_VERSION_3)
    get_filename_component(otf2_file ${OTF2_LIBRARY} REALPATH)
    string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" otf2_name ${otf2_file})
endif()
if(OTF2_IS_VERSION_3 AND otf2_name)
    include_directories(SYSTEM ${OTF2_INCLUDE})
    add_compile_definitions(OTF2_LIBRARY_NAME="${otf2_name}")
else()
    message(STATUS "Leaving out the export of OTF2, which needs libotf2-trace-dev 3")
endif()

if(ZYDIS_LIBRARY)
    set(CMAKE_REQUIRED_INCLUDES ${ZYDIS_INCLUDE})
    check_c_source_compiles("
        #include <Zydis/Decoder.h>
        int main(void) { return sizeof &ZydisDecoderDecodeOperands == 0; }" ZYDIS_IS_VERSION_4)
    if(NOT ZYDIS_IS_VERSION_4)
        unset(ZYDIS_IS_VERSION_4 CACHE)
        message(FATAL_ERROR "Sonde needs Zydis 4, and this system has another version. Build it as "
                            "a shared library, and give its prefix in CMAKE_PREFIX_PATH.")
    endif()
endif()

# Only its header is needed here. The library is loaded when instructions are to be written.
find_path(CAPSTONE_INCLUDE capstone/capstone.h)
if(CAPSTONE_INCLUDE)
    include_directories(SYSTEM ${CAPSTONE_INCLUDE})
else()
    message(STATUS "Leaving out the text of Arm, MIPS and POWER code, which needs libcapstone-dev")
endif()
