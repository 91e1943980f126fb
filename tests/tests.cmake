# Defines unit_tests, sanitized_tests and, with DETQUANT_FUZZ, fuzzer.

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/fuzz/targets/*.cpp)

find_package(GTest CONFIG REQUIRED)
add_library(unit_objects OBJECT EXCLUDE_FROM_ALL ${unit_sources} ${fuzz_targets})
compile_by_folder(unit_objects)
target_include_directories(unit_objects PRIVATE include tests tests/unit)
target_compile_options(unit_objects PRIVATE -O0)  # Optimising them takes far longer than running them.
target_link_libraries(unit_objects PUBLIC internals GTest::gmock GTest::gtest_main)

add_executable(unit_tests)
target_link_libraries(unit_tests PRIVATE unit_objects detquant)
if(SKBUILD)  # Installing with pip should not wait for them.
  set_target_properties(unit_tests PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# The code that reads other people's bytes. Instrumenting the whole library would take as long as building it.
set(reader_sources ${library_sources})
list(FILTER reader_sources INCLUDE REGEX "/src/(core|graph|formats|data)/|/(plan|description/read).cpp$")
list(FILTER reader_sources EXCLUDE REGEX "/formats/(onnx/(rules|write)|tflite/write/[^s]|tflite/write/simplify)[^/]*$")

# A program with its own instrumented copy of the readers. The linter has seen those sources already.
function(add_sanitized_program target)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_executable(${target} EXCLUDE_FROM_ALL ${ARGN})
  compile_by_folder(${target})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${target} PRIVATE include tests tests/unit)
  target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(${target} PRIVATE ${sanitizers})
  target_link_options(${target} PRIVATE ${sanitizers})
  target_link_libraries(${target} PRIVATE internals)
endfunction()

# On Linux the library calls the program's copy of a function in place of its own.
add_sanitized_program(sanitized_tests ${reader_sources})
target_compile_options(sanitized_tests PRIVATE -O0)
target_link_libraries(sanitized_tests PRIVATE unit_objects detquant)

if(DETQUANT_FUZZ)
  list(FILTER reader_sources EXCLUDE REGEX "/formats/(onnx/|model_file)[^/]*$")
  add_sanitized_program(fuzzer tests/fuzz/main.cpp ${fuzz_targets} ${reader_sources})
  target_compile_options(fuzzer PRIVATE -O1 -gline-tables-only -fsanitize=fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
