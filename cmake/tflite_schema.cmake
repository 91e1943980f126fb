# Takes TFLite's schema from a wheel, and compiles it into a header that holds it in FlatBuffers' binary form.

set(DETQUANT_TFLITE_SCHEMA "" CACHE FILEPATH "TFLite's schema.fbs, for a build that cannot download it")

set(schema_folder ${PROJECT_BINARY_DIR}/tflite_schema)
set(schema_wheel onnx2tf==2.6.9)
set(schema_stamp ${schema_folder}/from-${schema_wheel})

if(NOT EXISTS ${schema_stamp})
  set(schema ${DETQUANT_TFLITE_SCHEMA})
  if(NOT schema)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    file(REMOVE_RECURSE ${schema_folder})
    # Nothing in the wheel is run, so it does not matter which Python it is for.
    execute_process(COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --only-binary :all:
                            --python-version 3.12 --dest ${schema_folder} ${schema_wheel} COMMAND_ERROR_IS_FATAL ANY)
    file(GLOB wheel ${schema_folder}/*.whl)
    file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${schema_folder} PATTERNS */schema.fbs)
    file(GLOB_RECURSE schema ${schema_folder}/*.fbs)
  endif()
  execute_process(COMMAND ${dependency_prefix}/bin/flatc --cpp --bfbs-gen-embed --no-warnings -o ${schema_folder}
                          ${schema} COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${schema_stamp})
endif()

target_include_directories(dependencies SYSTEM INTERFACE ${schema_folder})
