find_library(CMOCKA_LIBRARY cmocka REQUIRED)

foreach(name accounting analysis cfi environment format names recipe_cache table text_output walk)
    add_executable(test_${name} unit/test_${name}.c)
    target_link_libraries(test_${name} PRIVATE sonde-sanitized-core ${CMOCKA_LIBRARY})
    add_test(NAME ${name} COMMAND test_${name})
endforeach()

# test_oracles.py runs these.
foreach(name compare_analysis single_step)
    add_executable(${name} oracles/${name}.c)
    target_link_libraries(${name} PRIVATE sonde-core)
endforeach()
target_sources(single_step PRIVATE ../src/agent/arch_x86_64.c)
target_link_options(single_step PRIVATE LINKER:-z,now)
