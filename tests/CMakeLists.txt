find_library(CMOCKA_LIBRARY cmocka REQUIRED)

foreach(name accounting analysis cfi counters environment format names recipe_cache round_trip sys
        table text_output walk x86_memo)
    add_executable(test_${name} unit/test_${name}.c)
    target_link_libraries(test_${name} PRIVATE sonde-sanitized-core ${CMOCKA_LIBRARY})
    add_test(NAME ${name} COMMAND test_${name})
endforeach()

# test_oracles.py runs these.
foreach(name compare_analysis print_inlining print_instructions single_step)
    add_executable(${name} oracles/${name}.c)
    target_link_libraries(${name} PRIVATE sonde-core)
endforeach()
target_sources(single_step PRIVATE ../src/agent/arch_x86_64.c ../src/agent/call_kinds.c)
target_link_options(single_step PRIVATE LINKER:-z,now)

# test_proofs.py runs this. The sanitizer cannot see a system call read, so one is wrapped; nor does
# it follow fences, which GCC warns of.
get_directory_property(signal_safe DIRECTORY ../src DEFINITION signal_safe)
list(TRANSFORM signal_safe PREPEND ../src/)
add_library(races-core STATIC ${signal_safe} ../src/format/reader.c)
target_compile_options(races-core PUBLIC -fsanitize=thread -O1 $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
target_link_options(races-core PUBLIC -fsanitize=thread LINKER:--wrap=sys_write_at)
add_executable(test_races unit/test_races.c)
target_link_libraries(test_races PRIVATE races-core ${CMOCKA_LIBRARY} Threads::Threads)

# libFuzzer comes with clang, so its targets have a build tree of their own.
# test_fuzz.py builds and runs them.
find_program(CLANG clang)
if(CLANG)
    include(ExternalProject)
    string(REPLACE ";" "|" prefixes "${CMAKE_PREFIX_PATH}")
    ExternalProject_Add(fuzzers SOURCE_DIR ${PROJECT_SOURCE_DIR}
        BINARY_DIR ${PROJECT_BINARY_DIR}/fuzz
        LIST_SEPARATOR |
        CMAKE_ARGS -DSONDE_FUZZ=ON -DCMAKE_C_COMPILER=${CLANG} -DCMAKE_PREFIX_PATH=${prefixes}
                   --log-level=WARNING
        BUILD_COMMAND ${CMAKE_COMMAND} -E env --unset=MAKEFLAGS
                      ${CMAKE_COMMAND} --build . --parallel 2 --target fuzz-targets
        BUILD_ALWAYS ON
        EXCLUDE_FROM_ALL ON
        INSTALL_COMMAND "")
endif()

set_target_properties(generate PROPERTIES EXCLUDE_FROM_ALL OFF)
