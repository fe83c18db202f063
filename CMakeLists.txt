cmake_minimum_required(VERSION 3.18)
project(sonde VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Shows where an unmodified program's time went")

option(SONDE_WERROR "Treat warnings as errors" OFF)
option(SONDE_TESTS "Build the unit tests and the unwinder's oracles" OFF)
option(SONDE_FUZZ "Build the fuzz targets, which need clang" OFF)
option(SONDE_NEEDS_VIEWER "Fail rather than leave out the viewer" OFF)
option(SONDE_AGENT_32 "Also build an agent for 32-bit programs, where that is possible" ON)
set(SONDE_AGENT_ONLY "" CACHE PATH "Build nothing but the agent, into this directory")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
include(cmake/Processor.cmake)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installed one, since sonde finds its agent relative to itself.
set(SONDE_AGENT_DIRECTORY lib/sonde)
add_compile_definitions(_GNU_SOURCE SONDE_VERSION="${PROJECT_VERSION}"
                        SONDE_AGENT_DIRECTORY="../${SONDE_AGENT_DIRECTORY}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2
                    -Wno-missing-field-initializers $<$<BOOL:${SONDE_WERROR}>:-Werror>)
include_directories(src include)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
if(SONDE_AGENT_ONLY)
    add_compile_options(-idirafter ${XXHASH_INCLUDE})
    add_subdirectory(src)
    return()
endif()

include(cmake/Dependencies.cmake)
include(cmake/SystemCalls.cmake)
include(cmake/Viewer.cmake)
add_subdirectory(src)
if(SONDE_AGENT_32 AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND NOT SONDE_FUZZ)
    include(cmake/Agent32.cmake)
endif()
if(SONDE_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
if(SONDE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
include(cmake/Shell.cmake)
include(cmake/Packaging.cmake)
