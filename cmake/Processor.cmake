# Sets SONDE_PROCESSOR by what the compiler makes, which -m32 or a cross compiler may change.
separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} -E -dM -x c /dev/null
                OUTPUT_VARIABLE macros)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND macros MATCHES "__BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__"
   AND macros MATCHES "#define __(x86_64|aarch64|i386|arm|mips|powerpc64)__ ")
    string(REPLACE powerpc ppc SONDE_PROCESSOR ${CMAKE_MATCH_1})
else()
    message(FATAL_ERROR "Sonde runs on little-endian Linux for x86, Arm, MIPS and 64-bit POWER.")
endif()
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    add_compile_definitions(_FILE_OFFSET_BITS=64)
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
