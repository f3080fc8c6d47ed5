# The CUDA module's own objects, linked to an interpreter of their PTX instead of NVIDIA's runtime.
add_library(ptx_interpreter OBJECT EXCLUDE_FROM_ALL
            cublas.cpp machine.cpp ptx/arithmetic.cpp ptx/decode.cpp ptx/execute.cpp ptx/launch.cpp ptx/memory.cpp)
target_link_libraries(ptx_interpreter PRIVATE twinsgd_options)
target_include_directories(ptx_interpreter SYSTEM PUBLIC ${TWINSGD_CUDA_INCLUDE_DIRS})
target_compile_definitions(ptx_interpreter PRIVATE TWINSGD_NATIVE_ARCHITECTURES="${TWINSGD_NATIVE_ARCHITECTURES}")
target_compile_options(ptx_interpreter PRIVATE -O3 -fno-trapping-math)
file(STRINGS /proc/cpuinfo has_avx2 REGEX " fma .* avx2 " LIMIT_COUNT 1)
if(has_avx2)
  # Without it, every multiply-add is a call into the C library.
  set_source_files_properties(cublas.cpp ptx/arithmetic.cpp ptx/execute.cpp ptx/memory.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
endif()

add_library(twinsgd_cuda_sim MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:cuda_objects>)
target_link_libraries(twinsgd_cuda_sim PRIVATE ptx_interpreter)
# Its runtime calls must reach the interpreter even where the program has loaded NVIDIA's.
target_link_options(twinsgd_cuda_sim PRIVATE LINKER:--no-undefined,-Bsymbolic-functions)
set_target_properties(twinsgd_cuda_sim PROPERTIES LINKER_LANGUAGE CXX)
