# Finds the libraries, and says how to install any that is missing.
# They are used as headers or linked statically where possible, so that the program runs without them.

set(TWINSGD_HEADER_DIRS "")
set(missing "")

function(twinsgd_need_header package header)
  string(MAKE_C_IDENTIFIER "TWINSGD_DIR_${header}" variable)
  find_path(${variable} ${header} PATH_SUFFIXES eigen3)
  mark_as_advanced(${variable})
  if(${variable})
    set(TWINSGD_HEADER_DIRS ${TWINSGD_HEADER_DIRS} ${${variable}} PARENT_SCOPE)
  else()
    set(missing "${missing} ${package}" PARENT_SCOPE)
  endif()
endfunction()

# scripts/packages.txt is the one list: a Debian package, then a header that it provides.
file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt lines REGEX "^build +[^ ]+ +[^ ]+")
foreach(line IN LISTS lines)
  string(REGEX MATCH "^build +([^ ]+) +([^ ]+)" _ "${line}")
  twinsgd_need_header(${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
endforeach()
if(missing)
  message(FATAL_ERROR "Some libraries are missing. On Debian or Ubuntu, run\n  sudo apt-get install${missing}\n"
                      "Without root, run\n  conda env create -f environment.yml && conda activate twinsgd\n")
endif()
list(REMOVE_DUPLICATES TWINSGD_HEADER_DIRS)

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
add_library(twinsgd_libraries INTERFACE)
target_link_libraries(twinsgd_libraries INTERFACE Threads::Threads Iconv::Iconv ${CMAKE_DL_LIBS})
set(TWINSGD_SHARED_LIBRARIES "")

# Links statically if the archive can go into a shared object, and dynamically otherwise.
# Archives built as PIE can, but only with their symbols hidden, hence --exclude-libs.
function(twinsgd_link name symbol)
  find_library(TWINSGD_${name}_LIBRARY ${name} REQUIRED)
  cmake_path(REPLACE_FILENAME TWINSGD_${name}_LIBRARY lib${name}.a OUTPUT_VARIABLE archive)
  set(hide --exclude-libs,lib${name}.a)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -shared -Wl,-u,${symbol} -Wl,-z,text -Wl,${hide} ${archive} -o probe.so
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE probe OUTPUT_QUIET ERROR_QUIET)
  file(REMOVE ${PROJECT_BINARY_DIR}/probe.so)
  if(probe EQUAL 0)
    target_link_libraries(twinsgd_libraries INTERFACE ${archive})
    target_link_options(twinsgd_libraries INTERFACE LINKER:${hide})
  else()
    target_link_libraries(twinsgd_libraries INTERFACE ${TWINSGD_${name}_LIBRARY})
    set(TWINSGD_SHARED_LIBRARIES ${TWINSGD_SHARED_LIBRARIES} ${name} PARENT_SCOPE)
  endif()
endfunction()

twinsgd_link(openblas dgemm_)
twinsgd_link(magic magic_open)
twinsgd_link(z inflate)
twinsgd_link(bz2 BZ2_bzDecompress)
twinsgd_link(lzma lzma_stream_decoder)
twinsgd_link(zstd ZSTD_decompressStream)
twinsgd_link(sqlite3 sqlite3_open_v2)
twinsgd_link(utf8proc utf8proc_map)
twinsgd_link(nlopt nlopt_create)
twinsgd_link(muparser mupCreate)
# muparser needs this, and a bundled copy is found only if the program names it too.
target_link_libraries(twinsgd_libraries INTERFACE -Wl,--push-state,--no-as-needed,-lgomp,--pop-state)
list(APPEND TWINSGD_SHARED_LIBRARIES gomp)
