# This tree exists only for these targets, so the plain library is the one to instrument.
set(sanitizers address,undefined)
target_compile_options(sonde-core PUBLIC -fsanitize=fuzzer-no-link,${sanitizers}
                       -fno-sanitize-recover=all -O1 -g1)

add_custom_target(fuzz-targets)
foreach(name analysis cfi experiment fatbin flow import script)
    add_executable(fuzz_${name} ${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE sonde-core)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,${sanitizers})
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(fuzz-targets fuzz_${name})
endforeach()
