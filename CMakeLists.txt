cmake_minimum_required(VERSION 3.25)
project(detquant VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(DETQUANT_DEPS "" CACHE PATH "The prefix that holds the C++ dependencies")
add_library(dependencies INTERFACE)
target_include_directories(dependencies SYSTEM INTERFACE ${DETQUANT_DEPS}/include
                           ${DETQUANT_DEPS}/include/onnxruntime/core/session)
target_link_directories(dependencies INTERFACE ${DETQUANT_DEPS}/lib)
target_link_libraries(dependencies INTERFACE fmt)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(detquant SHARED ${library_sources})
target_include_directories(detquant PUBLIC include PRIVATE src)
target_compile_definitions(detquant PRIVATE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(detquant PRIVATE dependencies hwy jpeg png16 yaml-cpp onnx onnx_proto protobuf ${CMAKE_DL_LIBS})

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
if(unit_sources)
  add_executable(unit_tests ${unit_sources})
  target_include_directories(unit_tests PRIVATE src tests/unit)
  target_link_libraries(unit_tests PRIVATE detquant dependencies gmock gtest gtest_main)
endif()
