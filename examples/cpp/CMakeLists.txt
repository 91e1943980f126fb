# Configure with -DCMAKE_PREFIX_PATH="$(python -c 'import detquant; print(*detquant.__path__)')".
cmake_minimum_required(VERSION 3.25)
project(quantize_example LANGUAGES CXX)

find_package(detquant 0.1 REQUIRED)
add_executable(quantize_example main.cpp)
target_link_libraries(quantize_example PRIVATE detquant::detquant)
