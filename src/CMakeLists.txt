# Each folder compiles as one unit, since most of the time goes to the headers that its files share.
# Names local to a file must therefore be unique within its folder.
function(twinsgd_add_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(twinsgd_${folder}_objects OBJECT ${sources})
  target_link_libraries(twinsgd_${folder}_objects PRIVATE twinsgd_options)
  set_target_properties(twinsgd_${folder}_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
set_source_files_properties(model/linear.cpp experiment/toml.cpp engine/records.cpp cli/main.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(objects ${TWINSGD_KERNEL_OBJECTS})
foreach(folder support data experiment model theory store engine report validate)
  twinsgd_add_folder(${folder})
  list(APPEND objects twinsgd_${folder}_objects)
endforeach()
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

twinsgd_add_folder(cli)
add_executable(twinsgd_cli)
target_link_libraries(twinsgd_cli PRIVATE twinsgd_cli_objects twinsgd_core)
set_target_properties(twinsgd_cli PROPERTIES OUTPUT_NAME twinsgd)
if(TARGET twinsgd_cuda)
  add_dependencies(twinsgd_cli twinsgd_cuda)
endif()
