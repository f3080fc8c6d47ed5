find_package(benchmark REQUIRED)
add_executable(twinsgd_bench steps_bench.cpp)
target_link_libraries(twinsgd_bench PRIVATE twinsgd_core benchmark::benchmark)

add_executable(twinsgd_tuned_gain tuned_gain.cpp)
target_link_libraries(twinsgd_tuned_gain PRIVATE twinsgd_core)
