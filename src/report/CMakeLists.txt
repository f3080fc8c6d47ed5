add_library(twinsgd_report STATIC
  axis.cpp canvas.cpp chart.cpp csv_reader.cpp figures.cpp heat_map.cpp manifest.cpp page.cpp read_run.cpp
  report.cpp run.cpp run_page.cpp sweep_figures.cpp text.cpp time_figures.cpp validation_page.cpp)
target_link_libraries(twinsgd_report PUBLIC twinsgd_options)
