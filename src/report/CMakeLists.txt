add_library(twinsgd_report STATIC
  axis.cpp canvas.cpp chart.cpp csv_reader.cpp figures.cpp heat_map.cpp manifest.cpp page.cpp read_run.cpp
  report.cpp run.cpp run_page.cpp sweep_figures.cpp text.cpp time_figures.cpp validation_page.cpp)
target_link_libraries(twinsgd_report PUBLIC twinsgd_options)

# One translation unit compiles header-only fmt once, not once a file.
set_target_properties(twinsgd_report PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# At -O3, g++ 12 reports false overlaps inside std::string, and text handling gains little.
target_compile_options(twinsgd_report PRIVATE $<$<CONFIG:Release>:-O2>)
