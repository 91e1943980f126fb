// With a locale of its own, FlatBuffers would need its library and not just its headers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flatbuffers.h>
#include <flatbuffers/flexbuffers.h>

#include <cmath>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "formats/tflite/read/sparse.hpp"
#include "formats/tflite/schema.hpp"
#include "formats/tflite/tflite.hpp"

namespace detquant::tflite {
namespace {

/// The most axes that LiteRT's tensor layout holds.
constexpr std::size_t highest_rank = 8;
/// Roughly our memory for one table. It is charged to the budget, since the file can refer to a table in four bytes.
constexpr std::size_t bytes_a_table = 256;

class Parser {
 public:
  Parser(const std::string& bytes, const std::string& label)
      : bytes_(bytes),
        label_(label),
        budget_(label, bytes.size()),
        verifier_(start(), std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)) {}

  Model model() {
    expect(verifier_.VerifyOffset<flatbuffers::uoffset_t>(0) != 0, "its root");
    const Table root = checked(flatbuffers::GetRoot<flatbuffers::Table>(start()));
    if (number<std::uint32_t>(root, slot("Model", "version")) != schema_version)
      fail("{}: we read only version {} of TFLite's format", label_, schema_version);
    buffers_ = tables(root, slot("Model", "buffers"));
    for (const Table code : tables(root, slot("Model", "operator_codes")))
      operator_names_.push_back(operator_name(code));
    const std::vector<Table> subgraphs = tables(root, slot("Model", "subgraphs"));
    expect(!subgraphs.empty(), "its graph");
    for (const Table tensor : tables(subgraphs[0], slot("SubGraph", "tensors"))) model_.arrays.push_back(array(tensor));
    const std::vector<Table> operators = tables(subgraphs[0], slot("SubGraph", "operators"));
    limits::check_nodes(label_, operators.size());
    for (const Table op : operators) model_.operators.push_back(read_operator(op));
    model_.inputs = indices(subgraphs[0], slot("SubGraph", "inputs"), 0);
    model_.outputs = indices(subgraphs[0], slot("SubGraph", "outputs"), 0);
    const std::vector<Table> entries = tables(root, slot("Model", "metadata"));
    if (entries.size() > limits::tflite_metadata_entries)
      fail("{}: its metadata is over the limit of {} entries", label_, limits::tflite_metadata_entries);
    for (const Table entry : entries)
      model_.metadata.emplace_back(text(entry, slot("Metadata", "name")),
                                   buffer(number<std::uint32_t>(entry, slot("Metadata", "buffer"))));
    return std::move(model_);
  }

 private:
  using Table = const flatbuffers::Table*;

  const std::uint8_t* start() const { return reinterpret_cast<const std::uint8_t*>(bytes_.data()); }

  void expect(bool holds, std::string_view part) const {
    if (!holds) fail("{}: this TFLite file is damaged or cut short: we cannot read {}", label_, part);
  }

  Table checked(Table table) {
    expect(!table || (table->VerifyTableStart(verifier_) && verifier_.EndTable()), "a table");
    return table;
  }

  template <typename T>
  T number(Table table, Slot field, T fallback = 0) {
    if (!table) return fallback;
    expect(table->VerifyField<T>(verifier_, field, sizeof(T)), "a number");
    return table->GetField<T>(field, fallback);
  }

  template <typename T>
  const T* pointer(Table table, Slot field) {
    if (!table) return nullptr;
    expect(table->VerifyOffset(verifier_, field), "an offset");
    return table->GetPointer<const T*>(field);
  }

  Table child(Table table, Slot field) { return checked(pointer<flatbuffers::Table>(table, field)); }

  /// The bytes of a list of such elements.
  template <typename T = char>
  std::string_view text(Table table, Slot field) {
    const auto* list = pointer<flatbuffers::Vector<T>>(table, field);
    expect(verifier_.VerifyVector(list), "a list");
    if (!list) return "";
    budget_.spend(list->size() * sizeof(T));
    return {reinterpret_cast<const char*>(list->Data()), list->size() * sizeof(T)};
  }

  /// Copied, since old files do not align their 64-bit numbers.
  template <typename T>
  std::vector<T> numbers(Table table, Slot field) {
    const std::string_view stored = text<T>(table, field);
    std::vector<T> values(stored.size() / sizeof(T));
    std::ranges::copy(stored, reinterpret_cast<char*>(values.data()));
    return values;
  }

  std::vector<Table> tables(Table table, Slot field) {
    const std::string_view offsets = text<flatbuffers::uoffset_t>(table, field);
    budget_.spend(offsets.size() / sizeof(flatbuffers::uoffset_t) * bytes_a_table);
    std::vector<Table> found;
    for (std::size_t at = 0; at < offsets.size(); at += sizeof(flatbuffers::uoffset_t)) {
      const std::size_t place = offsets.data() - bytes_.data() + at;
      const std::size_t offset = verifier_.VerifyOffset<flatbuffers::uoffset_t>(place);
      expect(offset != 0, "a list of tables");
      found.push_back(checked(reinterpret_cast<Table>(start() + place + offset)));
    }
    return found;
  }

  std::vector<int> indices(Table table, Slot field, int lowest) {
    const std::vector<int> found = numbers<std::int32_t>(table, field);
    for (const int index : found) expect(index >= lowest && index < std::ssize(model_.arrays), "a tensor's number");
    return found;
  }

  std::string_view buffer(std::size_t index) {
    if (index == 0) return {};
    expect(index < buffers_.size(), "a buffer's number");
    // Large files keep their weights after the FlatBuffer.
    const auto offset = number<std::uint64_t>(buffers_[index], slot("Buffer", "offset"));
    const auto size = number<std::uint64_t>(buffers_[index], slot("Buffer", "size"));
    if (offset <= 1) return text(buffers_[index], slot("Buffer", "data"));
    expect(offset <= bytes_.size() && size <= bytes_.size() - offset, "a buffer");
    budget_.spend(size);
    return std::string_view(bytes_).substr(offset, size);
  }

  std::string operator_name(Table code) {
    const int builtin = std::max<int>(number<std::int8_t>(code, slot("OperatorCode", "deprecated_builtin_code")),
                                      number<std::int32_t>(code, slot("OperatorCode", "builtin_code")));
    const std::string name = builtin_name(builtin);
    return name == "CUSTOM" ? std::string(text(code, slot("OperatorCode", "custom_code"))) : name;
  }

  Quantization quantization(Table table, const Array& array) {
    Quantization found{numbers<float>(table, slot("QuantizationParameters", "scale")),
                       numbers<std::int64_t>(table, slot("QuantizationParameters", "zero_point")),
                       number<std::int32_t>(table, slot("QuantizationParameters", "quantized_dimension"))};
    if (found.scales.empty() || array.dtype == DType::float32 || array.dtype == DType::float16) return {};
    // Old converters gave a depthwise bias the axis of its weights.
    if (found.scales.size() == 1 || array.shape.size() == 1) found.axis = 0;
    found.zeros.resize(found.scales.size(), found.zeros.empty() ? 0 : found.zeros.front());
    const bool fits = found.scales.size() == 1 || (found.axis >= 0 && found.axis < std::ssize(array.shape) &&
                                                   array.shape[found.axis] == std::ssize(found.scales));
    const int lowest = array.dtype == DType::uint8 ? 0 : INT8_MIN;
    expect(fits && std::ranges::all_of(found.scales, [](float scale) { return std::isfinite(scale) && scale >= 0; }) &&
               std::ranges::min(found.zeros) >= lowest && std::ranges::max(found.zeros) <= lowest + UINT8_MAX,
           fmt::format("the scales of '{}'", array.name));
    return found;
  }

  template <typename T>
  Ints integers(Table table, Slot field) {
    const std::vector<T> values = numbers<T>(table, field);
    return {values.begin(), values.end()};
  }

  /// A union of three widths.
  Ints sparse_indices(Table dimension, const std::string& field) {
    const auto kind = number<std::uint8_t>(dimension, slot("DimensionMetadata", (field + "_type").c_str()));
    const Table list = child(dimension, slot("DimensionMetadata", field.c_str()));
    if (kind == 1) return integers<std::int32_t>(list, slot("Int32Vector", "values"));
    if (kind == 2) return integers<std::uint16_t>(list, slot("Uint16Vector", "values"));
    return integers<std::uint8_t>(list, slot("Uint8Vector", "values"));
  }

  Sparsity sparsity(Table table) {
    Sparsity found{integers<std::int32_t>(table, slot("SparsityParameters", "traversal_order")),
                   integers<std::int32_t>(table, slot("SparsityParameters", "block_map"))};
    for (const Table dimension : tables(table, slot("SparsityParameters", "dim_metadata"))) {
      const bool is_dense = number<std::int8_t>(dimension, slot("DimensionMetadata", "format")) == 0;
      found.levels.push_back({is_dense ? number<std::int32_t>(dimension, slot("DimensionMetadata", "dense_size")) : 0,
                              sparse_indices(dimension, "array_segments"), sparse_indices(dimension, "array_indices")});
    }
    return found;
  }

  Array array(Table tensor) {
    const Shape sizes = integers<std::int32_t>(tensor, slot("Tensor", "shape"));
    Array made{std::string(text(tensor, slot("Tensor", "name"))),
               dtype_from(number<std::int8_t>(tensor, slot("Tensor", "type"))), sizes};
    double count = 1;
    for (const std::int64_t size : sizes) count *= size < 0 ? INFINITY : std::max<std::int64_t>(size, 1);
    expect(sizes.size() <= highest_rank && count <= INT32_MAX, fmt::format("the shape of '{}'", made.name));
    limits::check_tensor(label_, made.dtype, made.shape);
    made.quantization = quantization(child(tensor, slot("Tensor", "quantization")), made);
    const std::string_view data = buffer(number<std::uint32_t>(tensor, slot("Tensor", "buffer")));
    if (const Table sparse = child(tensor, slot("Tensor", "sparsity")); sparse && made.dtype != DType::undefined) {
      budget_.spend(element_count(made.shape) * sizeof(std::int64_t));
      made.data = densify(sparsity(sparse), data, made.dtype, made.shape);
      expect(made.data.has_value(), fmt::format("the sparse values of '{}'", made.name));
      return made;
    }
    if (data.empty() || made.dtype == DType::undefined) return made;
    expect(data.size() == element_count(made.shape) * size_of(made.dtype),
           fmt::format("the values of '{}'", made.name));
    Tensor& values = made.data.emplace(made.dtype, made.shape);
    std::ranges::copy(std::as_bytes(std::span(data)), values.writable_bytes().begin());
    return made;
  }

  /// Empty unless they are a FlexBuffer map, as those of TFLite's own custom operators are.
  Options custom_options(const std::vector<std::uint8_t>& bytes) {
    std::vector<std::uint8_t> visited;
    if (bytes.empty() || !flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) return {};
    const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
    Options options;
    for (std::size_t index = 0; index < map.size(); ++index) {
      const flexbuffers::Reference value = map.Values()[index];
      const std::string key = map.Keys()[index].AsKey();
      budget_.spend(bytes_a_table + key.size());
      if (value.IsNumeric() || value.IsBool()) options[key] = value.AsDouble();
    }
    return options;
  }

  Operator read_operator(Table op) {
    const auto code = number<std::uint32_t>(op, slot("Operator", "opcode_index"));
    expect(code < operator_names_.size(), "an operator's code");
    budget_.spend(operator_names_[code].size());
    Operator made{operator_names_[code], indices(op, slot("Operator", "inputs"), no_array),
                  indices(op, slot("Operator", "outputs"), 0)};
    // The rules of builtins trust their options to have the types of the schema.
    if (made.op.starts_with("TFLite"))
      made.options = custom_options(numbers<std::uint8_t>(op, slot("Operator", "custom_options")));
    const Builtin builtin = find_builtin(made.op);
    const bool has_options = number<std::uint8_t>(op, slot("Operator", "builtin_options_type")) == builtin.options_type;
    const Table options = has_options ? child(op, slot("Operator", "builtin_options")) : nullptr;
    for (const auto& [name, field, type, fallback] : builtin.options) {
      double& value = made.options[std::string(name)];
      if (type == OptionField::byte) value = number<std::int8_t>(options, field, static_cast<std::int8_t>(fallback));
      if (type == OptionField::integer)
        value = number<std::int32_t>(options, field, static_cast<std::int32_t>(fallback));
      if (type == OptionField::real) value = number<float>(options, field, static_cast<float>(fallback));
    }
    return made;
  }

  const std::string& bytes_;
  const std::string& label_;
  limits::CopyBudget budget_;
  flatbuffers::Verifier verifier_;
  std::vector<Table> buffers_;
  Names operator_names_;
  Model model_;
};

}  // namespace

Model parse(const std::string& bytes, const std::string& label) { return Parser(bytes, label).model(); }

}  // namespace detquant::tflite

namespace detquant {

bool is_tflite(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == tflite::file_identifier; }

}  // namespace detquant
