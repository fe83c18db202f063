# Sets SONDE_PROCESSOR by what the compiler makes, which -m32 or a cross compiler may change.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_QUIET ON)
foreach(name x86_64 aarch64 i386 arm mips powerpc64)
    check_c_source_compiles("
        #if defined(__linux__) && defined(__${name}__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
        int main(void) { return 0; }
        #endif" IS_FOR_${name})
    if(IS_FOR_${name})
        string(REPLACE powerpc ppc SONDE_PROCESSOR ${name})
        break()
    endif()
    unset(IS_FOR_${name} CACHE)
endforeach()
unset(CMAKE_REQUIRED_QUIET)
if(NOT SONDE_PROCESSOR)
    message(FATAL_ERROR "Sonde runs on little-endian Linux for x86, Arm, MIPS and 64-bit POWER.")
endif()
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    # The agent passes times to the kernel, and wraps libc, in their 32-bit forms.
    add_compile_options(-D_FILE_OFFSET_BITS=64 -U_TIME_BITS -Wno-psabi)
endif()

# Takes the files of other processors out of a list. The end of a file's name tells whose it is.
function(keep_own_sources list)
    set(others x86_64 aarch64 i386 arm mips ppc64 x86 portable link)
    list(REMOVE_ITEM others ${SONDE_PROCESSOR})
    if(SONDE_PROCESSOR MATCHES "x86_64|i386")
        list(REMOVE_ITEM others x86)
    else()
        list(REMOVE_ITEM others link) # for those with a link register
    endif()
    if(NOT SONDE_PROCESSOR STREQUAL x86_64)
        list(REMOVE_ITEM others portable)
    endif()
    list(JOIN others | others)
    list(FILTER ${list} EXCLUDE REGEX "^(agent|base|blocked|external|unwind)/.*_(${others})\\.c$")
    set(${list} ${${list}} PARENT_SCOPE)
endfunction()
