#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/engine.hpp"
#include "runtime/library.hpp"

namespace detquant {

/// The part of LiteRT's C interface that we call. Objects are opaque, and a status of 0 is success.
struct LiteRt {
  using Object = void*;
  using Free = void (*)(Object);
  struct Layout {
    unsigned rank : 7;
    unsigned has_strides : 1;
    std::array<std::int32_t, 8> sizes;
    std::array<std::uint32_t, 8> strides;
  };
  struct TensorType {
    int element;
    Layout layout;
  };
  struct Setting {
    int tag;
    alignas(8) int type;
    alignas(8) std::int64_t value;
  };
  // LiteRT's C enums for an accelerator, a buffer type and a lock mode.
  static constexpr int cpu = 1;
  static constexpr int host_memory = 1;
  static constexpr int read_and_write = 2;

  Library library{{"LiteRT", "DETQUANT_LITERT", "ai_edge_litert", "libLiteRt", litert_requirement}};
  int (*get_abi_version)(const char**) = library["LiteRtGetRuntimeAbiVersion"];
  int (*create_environment)(int count, const Setting*, Object*) = library["LiteRtCreateEnvironment"];
  int (*read_model)(Object environment, const void*, std::size_t, Object*) = library["LiteRtCreateModelFromBuffer"];
  Free free_model = library["LiteRtDestroyModel"];
  int (*get_signature)(Object model, std::size_t, Object*) = library["LiteRtGetModelSignature"];
  int (*get_input)(Object signature, std::size_t, Object*) = library["LiteRtGetSignatureInputTensorByIndex"];
  int (*get_output)(Object signature, std::size_t, Object*) = library["LiteRtGetSignatureOutputTensorByIndex"];
  int (*tensor_index)(Object, std::uint32_t*) = library["LiteRtGetTensorIndex"];
  int (*tensor_type)(Object, TensorType*) = library["LiteRtGetRankedTensorType"];
  int (*create_options)(Object*) = library["LiteRtCreateOptions"];
  Free free_options = library["LiteRtDestroyOptions"];
  int (*set_accelerators)(Object options, int) = library["LiteRtSetOptionsHardwareAccelerators"];
  int (*create_extra_options)(const char* key, void* text, Free, Object*) = library["LiteRtCreateOpaqueOptions"];
  int (*add_extra_options)(Object options, Object extra) = library["LiteRtAddOpaqueOptions"];
  int (*compile)(Object environment, Object model, Object options, Object*) = library["LiteRtCreateCompiledModel"];
  Free free_compiled = library["LiteRtDestroyCompiledModel"];
  int (*output_layouts)(Object compiled, std::size_t signature, std::size_t count, Layout*,
                        bool allocate) = library["LiteRtGetCompiledModelOutputTensorLayouts"];
  int (*run)(Object compiled, std::size_t signature, std::size_t, Object* inputs, std::size_t,
             Object* outputs) = library["LiteRtRunCompiledModel"];
  int (*create_buffer)(Object environment, int kind, const TensorType*, std::size_t bytes,
                       Object*) = library["LiteRtCreateManagedTensorBuffer"];
  Free free_buffer = library["LiteRtDestroyTensorBuffer"];
  int (*lock)(Object buffer, void**, int mode) = library["LiteRtLockTensorBuffer"];
  int (*unlock)(Object buffer) = library["LiteRtUnlockTensorBuffer"];

  Object environment = nullptr;
  std::string version;
};

/// Loaded on first use.
const LiteRt& litert();

}  // namespace detquant
