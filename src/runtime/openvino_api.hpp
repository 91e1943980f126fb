#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/library.hpp"

namespace detquant {

/// The part of OpenVINO's C interface that we call. Objects are opaque, and a status of 0 is success.
struct OpenVino {
  using Object = void*;
  using Free = void (*)(Object);
  struct Dimensions {
    std::int64_t rank;
    std::int64_t* sizes;
  };
  struct Version {
    const char* build;
    const char* description;
  };
  struct NodeProfile {
    enum : int { not_run, optimised_out, executed } status;
    std::int64_t microseconds, cpu_microseconds;
    const char *name, *kernel, *op;
  };
  struct Profile {
    NodeProfile* nodes;
    std::size_t count;
  };

  Library library{{"OpenVINO", "DETQUANT_OPENVINO", "openvino/libs", "libopenvino_c", "openvino"}};
  int (*get_version)(Version*) = library["ov_get_openvino_version"];
  void (*free_version)(Version*) = library["ov_version_free"];
  const char* (*last_error)() = library["ov_get_last_err_msg"];
  int (*create_core)(Object*) = library["ov_core_create"];
  int (*get_property)(Object core, const char* device, const char* key, char**) = library["ov_core_get_property"];
  void (*free_text)(const char*) = library["ov_free"];
  int (*read_model)(Object core, const char*, std::size_t, Object weights,
                    Object*) = library["ov_core_read_model_from_memory_buffer"];
  Free free_model = library["ov_model_free"];
  int (*compile)(Object core, Object model, const char* device, std::size_t words, Object*,
                 ...) = library["ov_core_compile_model"];
  Free free_compiled = library["ov_compiled_model_free"];
  int (*create_request)(Object compiled, Object*) = library["ov_compiled_model_create_infer_request"];
  Free free_request = library["ov_infer_request_free"];
  int (*set_input)(Object request, std::size_t, Object tensor) = library["ov_infer_request_set_input_tensor_by_index"];
  int (*infer)(Object request) = library["ov_infer_request_infer"];
  int (*get_output)(Object request, std::size_t, Object*) = library["ov_infer_request_get_output_tensor_by_index"];
  int (*get_profile)(Object request, Profile*) = library["ov_infer_request_get_profiling_info"];
  void (*free_profile)(Profile*) = library["ov_profiling_info_list_free"];
  int (*wrap_tensor)(int type, Dimensions, const void*, Object*) = library["ov_tensor_create_from_host_ptr"];
  int (*tensor_type)(Object, int*) = library["ov_tensor_get_element_type"];
  int (*tensor_shape)(Object, Dimensions*) = library["ov_tensor_get_shape"];
  int (*free_shape)(Dimensions*) = library["ov_shape_free"];
  int (*tensor_data)(Object, void**) = library["ov_tensor_data"];
  Free free_tensor = library["ov_tensor_free"];

  Object core = nullptr;
  std::string version;
};

/// Loaded on first use. Its telemetry lies in its Python package, which is never loaded.
const OpenVino& openvino();

}  // namespace detquant
