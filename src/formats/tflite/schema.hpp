#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tflite/model.hpp"

// The part of TFLite's FlatBuffers schema, version 3, that we use.
namespace detquant::tflite {

constexpr const char* file_identifier = "TFL3";
constexpr std::uint32_t schema_version = 3;
constexpr int custom_code = 32;

/// Where the field of this number lies in its table's directory.
constexpr std::uint16_t slot(std::size_t field) { return static_cast<std::uint16_t>(4 + 2 * field); }

// clang-format off
namespace model_field { enum : std::uint8_t { version, codes, subgraphs, description, buffers, metadata = 6, signatures }; }
namespace subgraph_field { enum : std::uint8_t { tensors, inputs, outputs, operators, name }; }
namespace tensor_field { enum : std::uint8_t { shape, type, buffer, name, quantization, sparsity = 6, signature, has_rank }; }
namespace quantization_field { enum : std::uint8_t { scales = 2, zeros, axis = 6 }; }
namespace sparsity_field { enum : std::uint8_t { order, block_map, dimensions }; }
namespace dimension_field { enum : std::uint8_t { format, dense_size, segments_type, segments, indices_type, indices }; }
namespace buffer_field { enum : std::uint8_t { data, offset, size }; }
namespace operator_field { enum : std::uint8_t { code, inputs, outputs, options_type, options, custom_options }; }
namespace code_field { enum : std::uint8_t { short_code, custom_name, version, code }; }
namespace signature_field { enum : std::uint8_t { inputs, outputs, key }; }
/// Of a metadata entry, which names a buffer, and of a signature's entry, which names a tensor.
namespace entry_field { enum : std::uint8_t { name, index }; }
// clang-format on

struct OptionField {
  std::string_view name;
  enum Type : std::uint8_t { byte, integer, real } type = byte;
  double fallback = 0;
};

struct Builtin {
  std::string_view name;
  int int8_version = 1;
  std::uint8_t options_type = 0;
  std::vector<OptionField> options;  ///< By field number.
};

Builtin find_builtin(std::string_view name);
std::string builtin_name(int code);
int builtin_code(std::string_view name);

/// The oldest version of its operator that can run it.
int version_of(const Model& model, const Operator& step);

/// Undefined for a type that a Tensor cannot hold.
DType dtype_from(int tensor_type);
std::int8_t tensor_type_of(DType dtype);

}  // namespace detquant::tflite
