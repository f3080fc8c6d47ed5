find_program(TWINSGD_NVCC nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin)
if(NOT TWINSGD_CUDA OR NOT TWINSGD_NVCC)
  message(STATUS "twinsgd: CPU only, since nvcc was not found or TWINSGD_CUDA is off")
  return()
endif()
execute_process(COMMAND ${TWINSGD_NVCC} --version OUTPUT_VARIABLE banner)
string(REGEX MATCH "release ([0-9]+)" _ "${banner}")
if(NOT CMAKE_MATCH_1 GREATER_EQUAL 12)
  message(STATUS "twinsgd: CPU only, since C++20 needs nvcc 12 or later")
  return()
endif()

# By default: this machine's cards, or sm_90 if it has none, and PTX that any other card can compile.
set(native "")
set(code_options "")
if(NOT CMAKE_CUDA_ARCHITECTURES)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE cards ERROR_QUIET)
  string(REPLACE "." "" cards "${cards}")
  string(REGEX MATCHALL "[0-9]+" wanted "${cards}")
  if(TWINSGD_ALL_GPUS)
    set(wanted 75 80 86 89 90 100 120)
  elseif(NOT wanted)
    set(wanted 90)
  endif()
  list(REMOVE_DUPLICATES wanted)
  execute_process(COMMAND ${TWINSGD_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
  foreach(architecture IN LISTS wanted)
    if(architecture GREATER_EQUAL 75 AND known MATCHES "sm_${architecture}\n")
      list(APPEND native ${architecture})
      # The kernels use nothing newer than sm_75, so every card's code is made from one PTX. That halves the
      # time to compile, and it is the PTX that scripts/gpu-sim tests.
      list(APPEND code_options -gencode=arch=compute_75,code=sm_${architecture})
    endif()
  endforeach()
else()
  set(native ${CMAKE_CUDA_ARCHITECTURES})
  list(FILTER native EXCLUDE REGEX -virtual)
  list(TRANSFORM native REPLACE "[a-z]?-real" "")
endif()

list(JOIN native " " native)
set(TWINSGD_NATIVE_ARCHITECTURES "${native}" CACHE INTERNAL "")

set(CMAKE_CUDA_COMPILER ${TWINSGD_NVCC})
enable_language(CUDA)
# This is for the host's code, which only lays out and launches. Kernels are always fully optimised.
set(CMAKE_CUDA_FLAGS_RELEASE "-O1 -DNDEBUG")
find_package(CUDAToolkit REQUIRED)
set(TWINSGD_CUDA_INCLUDE_DIRS ${CUDAToolkit_INCLUDE_DIRS} CACHE INTERNAL "")
# CMake 3.25.1 does not know nvcc's flag for C++20, so its newest known standard is given that flag.
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA17_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA17_EXTENSION_COMPILE_OPTION -std=c++20)

twinsgd_add_cuda_objects(cuda_objects)
target_compile_definitions(cuda_objects PRIVATE TWINSGD_CURAND TWINSGD_NATIVE_ARCHITECTURES="${TWINSGD_NATIVE_ARCHITECTURES}")
# Multiply-adds are fused only where the source says so. Otherwise two copies of one formula could
# round differently, and a result would depend on which replicates share its warp.
target_compile_options(cuda_objects PRIVATE --fmad=false --ftz=true --prec-sqrt=false --prec-div=false
                       $<$<BOOL:${TWINSGD_WERROR}>:--Werror=all-warnings>)
# scripts/gpu-sim reads the PTX out of the objects.
target_compile_options(cuda_objects PRIVATE --no-compress ${code_options})

add_library(twinsgd_cuda MODULE $<TARGET_OBJECTS:cuda_objects>)
target_link_libraries(twinsgd_cuda PRIVATE CUDA::cudart_static CUDA::cublas)

set_target_properties(twinsgd_cuda PROPERTIES LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/twinsgd)
