# The agent's sources for the JVM. They need no JDK, since they read the JVM's own description of
# itself; only the layout of its frames is each processor's own.
set(jvm_directory ${CMAKE_CURRENT_LIST_DIR}/../src/agent/jvm)
if(EXISTS ${jvm_directory}/frame_${SONDE_PROCESSOR}.c)
    set(jvm_sources code.c frame_${SONDE_PROCESSOR}.c jvm.c layout.c methods.c names.c
        peek_${SONDE_PROCESSOR}.c thread_names.c walk.c)
else()
    message(STATUS "Leaving out Java's frames, whose layout is not known for this processor")
    set(jvm_sources unsupported.c)
endif()
list(TRANSFORM jvm_sources PREPEND ${jvm_directory}/)
# Link-time optimization does not see what assembly defines.
set_source_files_properties(${jvm_directory}/peek_${SONDE_PROCESSOR}.c
                            PROPERTIES COMPILE_OPTIONS -fno-lto)
