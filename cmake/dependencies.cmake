# Installs environment.yml into the build folder, and defines the target `dependencies`.

set(DETQUANT_DEPS "" CACHE PATH "A prefix that already holds the packages of environment.yml")

function(install_environment environment prefix)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${environment})
  file(SHA256 ${environment} digest)
  set(stamp ${prefix}/installed-${digest})
  if(EXISTS ${stamp})
    return()
  endif()

  message(STATUS "Installing the C++ libraries into ${prefix}")
  file(REMOVE_RECURSE ${prefix})
  find_program(micromamba micromamba NO_CACHE)
  if(micromamba)
    set(install ${micromamba} create --yes --quiet --no-deps --prefix ${prefix} --file ${environment})
  else()
    find_package(Python REQUIRED COMPONENTS Interpreter)
    set(install ${Python_EXECUTABLE} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/install_environment.py ${environment} ${prefix})
  endif()
  execute_process(COMMAND ${install} COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${stamp})
endfunction()

if(DETQUANT_DEPS)
  set(dependency_prefix ${DETQUANT_DEPS})
else()
  set(dependency_prefix ${PROJECT_BINARY_DIR}/deps)
  install_environment(${PROJECT_SOURCE_DIR}/environment.yml ${dependency_prefix})
endif()

list(PREPEND CMAKE_PREFIX_PATH ${dependency_prefix})
find_package(Threads REQUIRED)
foreach(package CLI11 fmt hwy libjpeg-turbo nlohmann_json ONNX pugixml WebP yaml-cpp)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(Freetype MODULE REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF MODULE REQUIRED)

add_library(dependencies INTERFACE)
# ONNX Runtime is opened at run time, so only its headers are used here.
target_include_directories(dependencies SYSTEM INTERFACE ${dependency_prefix}/include/onnxruntime/core/session)
target_link_libraries(dependencies INTERFACE fmt::fmt Freetype::Freetype hwy::hwy libjpeg-turbo::jpeg
                      nlohmann_json::nlohmann_json ONNX::onnx PNG::PNG protobuf::libprotobuf pugixml::pugixml
                      Threads::Threads TIFF::TIFF WebP::webp WebP::webpdemux yaml-cpp::yaml-cpp ${CMAKE_DL_LIBS})
# Protobuf names most of Abseil, and the wheel bundles whatever is linked.
target_link_options(dependencies INTERFACE $<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip_dylibs,LINKER:--as-needed>)
