cmake_minimum_required(VERSION 3.25...3.31)
project(twinsgd VERSION 0.1.0 DESCRIPTION "Monte Carlo stability of preconditioned SGD" LANGUAGES C CXX)

option(TWINSGD_CUDA "Build the CUDA module if nvcc is found" ON)
option(TWINSGD_ALL_GPUS "Build the CUDA module for every architecture, as a release does" OFF)
option(TWINSGD_TESTS "Build the tests and benchmarks" OFF)
option(TWINSGD_PYTHON "Build the Python module" OFF)
option(TWINSGD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Only the kernels gain from -O3, and they ask for it.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM)
  # Relative paths let checkouts share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE_PROGRAM})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

include(cmake/Dependencies.cmake)

add_library(twinsgd_options INTERFACE)
target_include_directories(twinsgd_options INTERFACE . include src)
target_include_directories(twinsgd_options SYSTEM INTERFACE ${TWINSGD_HEADER_DIRS})
target_compile_definitions(twinsgd_options INTERFACE FMT_HEADER_ONLY EIGEN_DONT_PARALLELIZE
                           $<$<BOOL:${TWINSGD_TESTS}>:TWINSGD_ASSERTIONS>)
target_compile_options(twinsgd_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-psabi $<$<BOOL:${TWINSGD_WERROR}>:-Werror> -fno-math-errno -fno-semantic-interposition)
# Without contraction a formula rounds the same in each copy of a loop, and on the host as on a GPU.
target_compile_options(twinsgd_options INTERFACE -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(twinsgd_options INTERFACE -march=x86-64-v2)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 sees overlaps in std::string that are not there (its bug 105329).
  target_compile_options(twinsgd_options INTERFACE -Wno-restrict)
endif()

add_subdirectory(kernels)
add_subdirectory(src)
if(TARGET twinsgd_cuda)
  add_subdirectory(tools/gpu_sim)
endif()
if(TWINSGD_PYTHON)
  add_subdirectory(python)
endif()
if(TWINSGD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
include(cmake/Install.cmake)
