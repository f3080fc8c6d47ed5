# A group of folders compiles as one unit, since most of the time goes to the headers that its files share.
# Names local to a file must therefore be unique within its group.
function(twinsgd_add_group name)
  list(TRANSFORM ARGV APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(twinsgd_${name}_objects OBJECT ${sources})
  target_link_libraries(twinsgd_${name}_objects PRIVATE twinsgd_options)
  set_target_properties(twinsgd_${name}_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
# These each bring in a large library of their own.
set(apart experiment/toml.cpp engine/run_json.cpp report/manifest.cpp cli/main.cpp)
set_source_files_properties(geometry/linear.cpp ${apart} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(objects ${TWINSGD_KERNEL_OBJECTS})
foreach(group "store;support" data "experiment;schedules" "geometry;models" problem "theory;compare" engine report "validate;search")
  twinsgd_add_group(${group})
  list(GET group 0 name)
  list(APPEND objects twinsgd_${name}_objects)
endforeach()
# No time is spent in these, so they are optimised only as far as is quick to compile.
set_source_files_properties(${apart} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>)
target_compile_definitions(twinsgd_engine_objects PRIVATE TWINSGD_VERSION="${PROJECT_VERSION}")

# The studies are ordinary experiment files, built into the program as raw strings.
file(GLOB studies CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/studies/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${studies})
set(entries "")
foreach(study IN LISTS studies)
  cmake_path(GET study STEM LAST_ONLY name)
  file(READ ${study} text)
  string(APPEND entries "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/studies.inc CONTENT "@entries@" @ONLY)
target_include_directories(twinsgd_validate_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

list(TRANSFORM objects REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
add_library(twinsgd_core STATIC ${objects})
target_link_libraries(twinsgd_core PUBLIC twinsgd_options twinsgd_libraries)

add_library(twinsgd SHARED ${objects})
add_library(twinsgd::twinsgd ALIAS twinsgd)
target_link_libraries(twinsgd PRIVATE twinsgd_libraries)
target_include_directories(twinsgd INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(twinsgd INTERFACE cxx_std_20)
set_target_properties(twinsgd PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

twinsgd_add_group(cli)
add_executable(twinsgd_cli)
target_link_libraries(twinsgd_cli PRIVATE twinsgd_cli_objects twinsgd_core)
set_target_properties(twinsgd_cli PROPERTIES OUTPUT_NAME twinsgd)
if(TARGET twinsgd_cuda)
  add_dependencies(twinsgd_cli twinsgd_cuda)
endif()
