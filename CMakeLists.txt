cmake_minimum_required(VERSION 3.25)

set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "The flags of a release build")
project(detquant VERSION 0.1.0 LANGUAGES CXX)

option(DETQUANT_PYTHON "Build the Python package" OFF)
option(DETQUANT_WERROR "Treat compiler warnings as errors" OFF)
option(DETQUANT_FUZZ "Build the fuzzer, which needs clang" OFF)
option(DETQUANT_UNITY "Compile each folder as one unit, which is several times faster" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/tflite_schema.cmake)

# What all of our own code is compiled with. Fusing multiply-adds would make results depend on the compiler and the CPU.
add_library(settings INTERFACE)
target_compile_options(settings INTERFACE -ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                          $<$<BOOL:${DETQUANT_WERROR}>:-Werror>)
target_compile_definitions(settings INTERFACE DETQUANT_VERSION="${PROJECT_VERSION}")

# What code that sees src/ is compiled with.
add_library(internals INTERFACE)
target_include_directories(internals INTERFACE src)
target_link_libraries(internals INTERFACE settings dependencies)

function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DETQUANT_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/kernels/[^/]*$")  # Highway has each of these include itself.
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(detquant SHARED ${library_sources})
compile_by_folder(detquant)
target_include_directories(detquant PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(detquant PUBLIC cxx_std_20)
target_link_libraries(detquant PRIVATE $<BUILD_INTERFACE:internals>)

# The library carries the script that drives NVIDIA's builder.
set(engine_script ${PROJECT_SOURCE_DIR}/src/targets/tensorrt/build_engine.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${engine_script})
file(READ ${engine_script} engine_script_text)
file(CONFIGURE OUTPUT embedded/build_engine.inc CONTENT "R\"script(@engine_script_text@)script\"\n" @ONLY)
target_include_directories(detquant PRIVATE ${PROJECT_BINARY_DIR}/embedded)

# It carries the font of its labels too, since a server may have none.
file(READ ${dependency_prefix}/fonts/OpenSans-SemiBold.ttf font_digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," font_bytes ${font_digits})
file(CONFIGURE OUTPUT embedded/font.inc CONTENT "@font_bytes@\n" @ONLY)

# Each verb's options, declared once for the command and for Python.
add_library(options OBJECT options/verbs.cpp)
set_target_properties(options PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(options PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(options PUBLIC detquant settings)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(command ${command_sources})
compile_by_folder(command)
set_target_properties(command PROPERTIES OUTPUT_NAME detquant)
target_link_libraries(command PRIVATE options CLI11::CLI11 fmt::fmt)

if(DETQUANT_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(_core NB_SUPPRESS_WARNINGS python/core.cpp)
  target_link_libraries(_core PRIVATE options)

  add_executable(write_verbs python/write_verbs.cpp)
  target_link_libraries(write_verbs PRIVATE options fmt::fmt)
  add_custom_command(OUTPUT _verbs.py COMMAND write_verbs _verbs.py DEPENDS write_verbs)
  add_custom_target(python_verbs ALL DEPENDS _verbs.py)
endif()

if(EXISTS ${PROJECT_SOURCE_DIR}/tests)
  include(tests/tests.cmake)
endif()

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
if(bench_sources)
  add_executable(kernel_bench EXCLUDE_FROM_ALL ${bench_sources})
  target_link_libraries(kernel_bench PRIVATE detquant internals)
endif()

include(cmake/install.cmake)
