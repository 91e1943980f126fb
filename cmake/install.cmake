# Installs one tree that can be moved anywhere: bin/, lib/, include/ and licenses/. In a wheel it is the Python package.

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_MESSAGE NEVER)

if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()
set_target_properties(detquant PROPERTIES INSTALL_RPATH ${origin})
set_target_properties(command PROPERTIES INSTALL_RPATH ${origin}/../lib)

install(TARGETS detquant EXPORT detquant LIBRARY DESTINATION lib)
install(TARGETS command RUNTIME DESTINATION bin)
install(FILES LICENSE NOTICE DESTINATION licenses/detquant)
install(DIRECTORY include/detquant DESTINATION include)
if(DETQUANT_PYTHON)
  set_target_properties(_core PROPERTIES INSTALL_RPATH ${origin}/lib)
  # A RUNPATH would hide the interpreter's own library folder. In a conda environment the system's older libstdc++ would
  # then be loaded, and a later `import torch` would fail.
  target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
  install(TARGETS _core LIBRARY DESTINATION .)
  install(FILES ${PROJECT_BINARY_DIR}/_verbs.py DESTINATION .)
  file(GLOB nanobind_licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${nanobind_licence} DESTINATION licenses/nanobind)
endif()

install(EXPORT detquant NAMESPACE detquant:: FILE detquant-config.cmake DESTINATION lib/cmake/detquant)
write_basic_package_version_file(detquant-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/detquant-config-version.cmake DESTINATION lib/cmake/detquant)

install(CODE "
  set(library [[$<TARGET_FILE:detquant>]])
  set(command [[$<TARGET_FILE:command>]])
  set(dependency_prefix [[${dependency_prefix}]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake)
