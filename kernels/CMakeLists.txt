add_library(twinsgd_cpu OBJECT cpu/blas.cpp cpu/cpu_device.cpp cpu/operations.cpp cpu/parallel.cpp)
set_target_properties(twinsgd_cpu PROPERTIES UNITY_BUILD ON)
target_link_libraries(twinsgd_cpu PRIVATE twinsgd_options)
set(objects twinsgd_cpu)

set(simd_targets baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND simd_targets avx2 avx512 narrow)
endif()
# With g++ the kernels gain from these, and the rest of -O3 is only slow to compile.
set(faster -O3)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(faster --param=early-inlining-insns=14 -fvect-cost-model=dynamic -fpeel-loops -fsplit-paths -fgcse-after-reload
             -ftree-partial-pre -funswitch-loops)
endif()
set(highway_baseline HWY_STATIC_TARGET)
set(highway_avx2 HWY_AVX2)
set(highway_avx512 HWY_AVX3)
set(highway_narrow HWY_AVX3)
foreach(simd IN LISTS simd_targets)
  add_library(twinsgd_${simd} OBJECT cpu/simulate.cpp cpu/steppers/pool_sgd.cpp)
  if(NOT simd STREQUAL narrow)
    target_sources(twinsgd_${simd} PRIVATE cpu/array_loops.cpp cpu/random/array_draws.cpp cpu/steppers/lanes.cpp
                   cpu/steppers/networks.cpp cpu/steppers/quadratic_linear.cpp cpu/steppers/quadratic_sgd.cpp
                   cpu/steppers/rows.cpp)
  endif()
  target_link_libraries(twinsgd_${simd} PRIVATE twinsgd_options)
  set_target_properties(twinsgd_${simd} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_definitions(twinsgd_${simd} PRIVATE HWY_DISABLE_PCLMUL_AES TWINSGD_SIMD_ENTRY=${simd}_target TWINSGD_LOOPS_ENTRY=${simd}_loops
                             $<$<STREQUAL:${simd},narrow>:TWINSGD_NARROW>
                             $<$<NOT:$<STREQUAL:${simd},baseline>>:TWINSGD_SIMD_TARGET=${highway_${simd}}>)
  target_compile_options(twinsgd_${simd} PRIVATE -fopenmp-simd)
  # On x86 the baseline serves only processors from before 2013.
  if(simd STREQUAL baseline AND avx2 IN_LIST simd_targets)
    target_compile_options(twinsgd_${simd} PRIVATE $<$<CONFIG:Release>:-O1>)
  else()
    target_compile_options(twinsgd_${simd} PRIVATE "$<$<CONFIG:Release>:${faster}>")
  endif()
  list(APPEND objects twinsgd_${simd})
endforeach()
set(TWINSGD_KERNEL_OBJECTS ${objects} PARENT_SCOPE)

# Makes the object library `target` of the CUDA sources.
function(twinsgd_add_cuda_objects target)
  set(here ${PROJECT_SOURCE_DIR}/kernels/cuda)
  add_library(${target} OBJECT ${here}/module.cu ${here}/step.cu)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PRIVATE $<$<BOOL:${TWINSGD_TESTS}>:TWINSGD_ASSERTIONS>)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
endfunction()

add_subdirectory(cuda)
