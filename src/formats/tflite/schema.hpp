#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tflite/model.hpp"

// Looks things up in TFLite's own schema, which the build takes from a package.
namespace detquant::tflite {

/// The schema is of this version, and its files carry this mark.
constexpr const char* file_identifier = "TFL3";
constexpr std::uint32_t schema_version = 3;

/// Where a field lies in its table's directory.
using Slot = std::uint16_t;
/// Both must be in the schema.
Slot slot(const char* table, const char* field);

struct OptionField {
  std::string_view name;
  Slot slot = 0;
  enum Type : std::uint8_t { byte, integer, real } type = byte;
  double fallback = 0;
};

struct Builtin {
  int code = 0;
  std::uint8_t options_type = 0;
  std::vector<OptionField> options;
};

/// It has no options if there is none of that name.
Builtin find_builtin(std::string_view name);
std::string builtin_name(int code);

/// The oldest version of its operator that can run it.
int version_of(const Model& model, const Operator& step);

/// Undefined for a type that a Tensor cannot hold.
DType dtype_from(int tensor_type);
std::int8_t tensor_type_of(DType dtype);

}  // namespace detquant::tflite
