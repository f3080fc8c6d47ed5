# cmake -S examples/library -B build/example -DCMAKE_PREFIX_PATH=<where twinsgd is installed>
cmake_minimum_required(VERSION 3.25)
project(twinsgd_example CXX)

find_package(twinsgd 0.1 REQUIRED)
add_executable(stability stability.cpp)
target_link_libraries(stability PRIVATE twinsgd::twinsgd)
