install(TARGETS sonde RUNTIME DESTINATION bin)
# sonde tells these by the name it was started by. Relative links let the tree move.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(name op_scope op_scope_runner op_scope_papi_avail op_scope_papi_native_avail)
    file(CREATE_LINK sonde ${PROJECT_BINARY_DIR}/bin/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endforeach()
install(TARGETS sonde-sampler RUNTIME DESTINATION ${SONDE_AGENT_DIRECTORY})
install(FILES include/sonde.h DESTINATION include)
install(FILES src/mpi/abi.h src/mpi/adapter.c DESTINATION ${SONDE_AGENT_DIRECTORY})
install(FILES README.md LICENSE DESTINATION share/doc/sonde)
install(DIRECTORY docs examples DESTINATION share/doc/sonde)

# These are copied or linked into Sonde, and their licences ask that a notice go with them.
function(install_notice name)
    find_file(${name}_NOTICE NAMES ${ARGN} PATHS /usr ${CMAKE_PREFIX_PATH}
              PATH_SUFFIXES share/doc share/licenses)
    if(${name}_NOTICE)
        get_filename_component(notice ${${name}_NOTICE} REALPATH)
        install(FILES ${notice} DESTINATION share/doc/sonde RENAME LICENSE.${name})
    endif()
endfunction()
install_notice(zydis libzydis-dev/copyright zydis/LICENSE Zydis/LICENSE)
install_notice(libiberty libiberty-dev/copyright binutils/COPYING.LIB)
install_notice(xxhash libxxhash-dev/copyright xxhash-libs/LICENSE xxhash/LICENSE)

set(SONDE_BUNDLE "" CACHE PATH "A tree to install too, with libraries in lib/sonde/runtime")
if(SONDE_BUNDLE)
    install(DIRECTORY ${SONDE_BUNDLE}/ DESTINATION . USE_SOURCE_PERMISSIONS)
    set_target_properties(sonde PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF
                          INSTALL_RPATH "$ORIGIN/../${SONDE_AGENT_DIRECTORY}/runtime")
    set_target_properties(sonde-sampler PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF
                          INSTALL_RPATH "$ORIGIN/runtime")
    # The older tag goes before LD_LIBRARY_PATH, where a cluster's modules put other versions.
    target_link_options(sonde-core PUBLIC LINKER:--disable-new-dtags)
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The Sonde project")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# The 32-bit agent has a package of its own, since it needs a 32-bit libc.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME sonde)
set(CPACK_DEBIAN_AGENT32_PACKAGE_DEPENDS "sonde (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps does not see what is loaded at run time.
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_RECOMMENDS
    "libcapstone4, libdebuginfod1, libedit2, liblz4-1, libopen-trace-format2-10, libpfm4, libsqlite3-0")
include(CPack)
# scripts/package makes the source tarball, with the viewer bundled.
file(REMOVE ${PROJECT_BINARY_DIR}/CPackSourceConfig.cmake)
