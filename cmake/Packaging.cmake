install(TARGETS sonde RUNTIME DESTINATION bin)
# sonde tells these by the name it was started by. Relative links let the tree move.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(name op_scope op_scope_runner op_scope_papi_avail op_scope_papi_native_avail)
    file(CREATE_LINK sonde ${PROJECT_BINARY_DIR}/bin/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endforeach()
install(TARGETS sonde-agent sonde-locks-agent LIBRARY DESTINATION ${SONDE_AGENT_DIRECTORY})
install(TARGETS sonde-sampler RUNTIME DESTINATION ${SONDE_AGENT_DIRECTORY})
install(FILES include/sonde.h DESTINATION include)
install(FILES ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY}/libsonde-zydis.so
              src/mpi/abi.h src/mpi/adapter.c
        DESTINATION ${SONDE_AGENT_DIRECTORY})
install(FILES README.md LICENSE DESTINATION share/doc/sonde)
install(DIRECTORY docs DESTINATION share/doc/sonde)
# The bundled decoder's licence asks that its notice go with it.
find_file(ZYDIS_NOTICE NAMES libzydis-dev/copyright zydis/LICENSE Zydis/LICENSE
          PATHS /usr ${CMAKE_PREFIX_PATH} PATH_SUFFIXES share/doc share/licenses)
if(ZYDIS_NOTICE)
    file(READ ${ZYDIS_NOTICE} notice)
    file(WRITE ${PROJECT_BINARY_DIR}/LICENSE.zydis "${notice}")
    install(FILES ${PROJECT_BINARY_DIR}/LICENSE.zydis DESTINATION share/doc/sonde)
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The Sonde project")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libpfm4)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "^${PROJECT_SOURCE_DIR}/build" "__pycache__"
                              "/node_modules/"
                              "/\\\\.(mypy|pytest)_cache/")
include(CPack)
