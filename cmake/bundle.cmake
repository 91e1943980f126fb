# Runs at install time. Copies what `library` and `command` load from `dependency_prefix`, and the packages' licences.
# conda-forge's libraries look for each other in their own folder, so they need no patching.

cmake_policy(VERSION 3.25)
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()
set(destination $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} EXECUTABLES ${command} RESOLVED_DEPENDENCIES_VAR loaded)
foreach(path IN LISTS loaded)
  cmake_path(IS_PREFIX dependency_prefix ${path} NORMALIZE bundled)
  if(bundled)
    # A wheel cannot hold links, so each library is copied once, under the name that it is loaded by.
    cmake_path(GET path FILENAME name)
    file(REAL_PATH ${path} target)
    file(COPY_FILE ${target} ${destination}/lib/${name})
  endif()
endforeach()

file(GLOB records ${dependency_prefix}/conda-meta/*.json)
foreach(path IN LISTS records)
  file(READ ${path} record)
  string(JSON name GET "${record}" name)
  string(JSON package GET "${record}" extracted_package_dir)
  file(GLOB licences LIST_DIRECTORIES false ${package}/info/licenses/* ${package}/info/licenses/docs/*)
  file(COPY ${licences} DESTINATION ${destination}/licenses/${name})
endforeach()

file(COPY ${dependency_prefix}/share/doc/libjpeg-turbo/README.ijg DESTINATION ${destination}/licenses/libjpeg-turbo)

# These come without a licence file. Their terms are the MIT licence's, as yaml-cpp's are.
file(READ ${destination}/licenses/yaml-cpp/LICENSE mit)
string(REGEX MATCH "Permission is hereby granted.*" mit "${mit}")
function(write_mit_licence name holders)
  file(WRITE ${destination}/licenses/${name}/LICENSE "${holders}\n\n${mit}")
endfunction()
write_mit_licence(pugixml "Copyright (c) 2006-2025 Arseny Kapoulkine")
write_mit_licence(robin_map "Copyright (c) 2017 Thibaut Goetghebuer-Planchon <tessil@gmx.com>")
write_mit_licence(utf8_range "Copyright (c) 2019 Yibo Cai\nCopyright 2022 Google LLC")
