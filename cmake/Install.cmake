# A relocatable tree: bin/twinsgd, lib/libtwinsgd.so, and in lib/twinsgd the CUDA module and any library
# that could not be linked statically. A wheel holds the same tree, less the C++ library.

# CMake would otherwise leave room in the built file as empty entries, each of which means the working directory.
function(twinsgd_set_rpath target path)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${path} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

set(root .)
if(SKBUILD)
  set(root twinsgd)
  install(TARGETS twinsgd_python LIBRARY DESTINATION twinsgd)
  twinsgd_set_rpath(twinsgd_python "$ORIGIN/lib/twinsgd")
endif()

twinsgd_set_rpath(twinsgd_cli "$ORIGIN/../lib/twinsgd")
install(TARGETS twinsgd_cli RUNTIME_DEPENDENCY_SET needed RUNTIME DESTINATION ${root}/bin)
list(TRANSFORM TWINSGD_SHARED_LIBRARIES REPLACE "(.+)" "^lib\\1[.]so" OUTPUT_VARIABLE bundled)
install(RUNTIME_DEPENDENCY_SET needed PRE_INCLUDE_REGEXES ${bundled} "^libiconv[.]so" PRE_EXCLUDE_REGEXES "."
        DESTINATION ${root}/lib/twinsgd)
if(TARGET twinsgd_cuda)
  # cuBLAS is not bundled. It is looked for where the wheel's extras put it, and then in the toolkit.
  set(packages $ORIGIN/../../../nvidia)
  twinsgd_set_rpath(twinsgd_cuda "${packages}/cu13/lib:${packages}/cublas/lib")
  install(TARGETS twinsgd_cuda LIBRARY DESTINATION ${root}/lib/twinsgd)
endif()
if(SKBUILD)
  return()
endif()

include(CMakePackageConfigHelpers)
twinsgd_set_rpath(twinsgd "$ORIGIN/twinsgd")
install(TARGETS twinsgd EXPORT twinsgd LIBRARY DESTINATION lib)
install(DIRECTORY include/twinsgd DESTINATION include)
install(EXPORT twinsgd NAMESPACE twinsgd:: FILE twinsgd-config.cmake DESTINATION lib/cmake/twinsgd)
write_basic_package_version_file(twinsgd-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/twinsgd-config-version.cmake DESTINATION lib/cmake/twinsgd)
install(DIRECTORY docs examples studies DESTINATION share/twinsgd)
install(FILES README.md CHANGELOG.md LICENSE CITATION.cff DESTINATION share/twinsgd)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME twinsgd-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
