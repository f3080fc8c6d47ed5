# The file readers. Debian packages: libfast-float-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev.
add_library(twinsgd_data STATIC
  columns.cpp data.cpp decimal.cpp decompress.cpp draft.cpp encoding.cpp formats.cpp input.cpp labels.cpp
  layout.cpp libsvm.cpp limits.cpp lines.cpp matrix_market.cpp npy.cpp numbers.cpp records.cpp table.cpp
  words.cpp)
# Most of the compile time is in the headers that these small files share.
set_target_properties(twinsgd_data PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

find_package(FastFloat REQUIRED)
find_package(Iconv REQUIRED)
target_link_libraries(twinsgd_data PUBLIC twinsgd_options PRIVATE FastFloat::fast_float Iconv::Iconv)

# Links a decompressor statically if its archive can go into a shared object, and dynamically otherwise.
# Archives built as PIE can, but only with their symbols hidden, hence --exclude-libs.
function(twinsgd_link_codec name header symbol)
  find_path(TWINSGD_${name}_INCLUDE_DIR ${header} REQUIRED)
  target_include_directories(twinsgd_data SYSTEM PRIVATE ${TWINSGD_${name}_INCLUDE_DIR})
  find_library(TWINSGD_${name}_ARCHIVE lib${name}.a)
  set(hide --exclude-libs,lib${name}.a)
  set(probe 1)
  if(TWINSGD_${name}_ARCHIVE)
    execute_process(
      COMMAND ${CMAKE_CXX_COMPILER} -shared -Wl,-u,${symbol} -Wl,-z,text -Wl,${hide}
              ${TWINSGD_${name}_ARCHIVE} -o ${CMAKE_CURRENT_BINARY_DIR}/probe.so
      RESULT_VARIABLE probe OUTPUT_QUIET ERROR_QUIET)
    file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/probe.so)
  endif()
  if(probe EQUAL 0)
    target_link_libraries(twinsgd_data PRIVATE ${TWINSGD_${name}_ARCHIVE})
    target_link_options(twinsgd_data INTERFACE LINKER:${hide})
  else()
    find_library(TWINSGD_${name}_LIBRARY ${name} REQUIRED)
    target_link_libraries(twinsgd_data PRIVATE ${TWINSGD_${name}_LIBRARY})
  endif()
endfunction()

twinsgd_link_codec(z zlib.h inflate)
twinsgd_link_codec(bz2 bzlib.h BZ2_bzDecompress)
twinsgd_link_codec(lzma lzma.h lzma_stream_decoder)
twinsgd_link_codec(zstd zstd.h ZSTD_decompressStream)
