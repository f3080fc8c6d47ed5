# A group of folders compiles as one unit, since most of the time goes to the headers that its files share.
# Names local to a file must therefore be unique within its group.
function(twinsgd_add_group name)
  list(TRANSFORM ARGV APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(twinsgd_${name}_objects OBJECT ${sources})
  target_link_libraries(twinsgd_${name}_objects PRIVATE twinsgd_options)
  set_target_properties(twinsgd_${name}_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

set(objects ${TWINSGD_KERNEL_OBJECTS})
foreach(group "experiment;document;schedules;stages;training;store;support;data" "geometry;models;problem;theory"
              "engine;compare;pairs;commands;validate;search;report")
  twinsgd_add_group(${group})
  list(GET group 0 name)
  list(APPEND objects twinsgd_${name}_objects)
endforeach()
# Outside the kernels, these parts of -O2 take a tenth of the time to compile and gain next to nothing.
set(lighter -fno-expensive-optimizations -fno-gcse -fno-inline-functions -fno-ipa-icf -fno-schedule-insns2
            -fno-thread-jumps -fno-tree-pre -fno-tree-vrp)
foreach(name experiment geometry)
  target_compile_options(twinsgd_${name}_objects PRIVATE "$<$<CXX_COMPILER_ID:GNU>:${lighter}>")
endforeach()
# Little time is spent in these, so they are optimised only as far as is quick to compile.
set_source_files_properties(document/toml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>)
# At that level g++ 12 takes a moved std::variant for uninitialised.
target_compile_options(twinsgd_engine_objects PRIVATE $<$<CONFIG:Release>:-O1> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_compile_definitions(twinsgd_engine_objects PRIVATE TWINSGD_VERSION="${PROJECT_VERSION}")

# The studies are ordinary experiment files, built into the program as raw strings.
file(GLOB_RECURSE studies CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/studies/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${studies})
set(entries "")
foreach(study IN LISTS studies)
  cmake_path(GET study STEM LAST_ONLY name)
  cmake_path(GET study PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  file(READ ${study} text)
  string(APPEND entries "{\"${folder}\", \"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/studies.inc CONTENT "@entries@" @ONLY)
target_include_directories(twinsgd_engine_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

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
target_compile_options(twinsgd_cli_objects PRIVATE $<$<CONFIG:Release>:-Og>)
add_executable(twinsgd_cli)
target_link_libraries(twinsgd_cli PRIVATE twinsgd_cli_objects twinsgd_core)
set_target_properties(twinsgd_cli PROPERTIES OUTPUT_NAME twinsgd)
if(TARGET twinsgd_cuda)
  add_dependencies(twinsgd_cli twinsgd_cuda)
endif()
