#include "formats/onnx/external_data.hpp"

#include <charconv>
#include <fstream>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"
#include "formats/onnx/parts.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// Where one tensor's bytes are.
struct ExternalPart {
  onnx::TensorProto* tensor = nullptr;
  fs::path file;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

std::string external_entry(const onnx::TensorProto& tensor, std::string_view key) {
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

bool leads_out(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.begin() == "..";
}

/// With its links followed. A model hub's cache links both the model and its data into one other folder.
fs::path external_file(const std::string& location, const std::string& label, const fs::path& folder) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (!leads_out(relative)) {
    std::error_code problem;
    const fs::path file = fs::canonical(folder / relative, problem);
    if (problem)
      fail("{}: cannot read its weights from {}: {}", label, (folder / relative).string(), problem.message());
    if (!leads_out(file.lexically_relative(fs::canonical(folder / ".", problem))) ||
        file.parent_path() == fs::canonical(folder / fs::path(label).filename(), problem).parent_path())
      return file;
  }
  fail("{}: its external data {:?} is not under the model's folder", label, location);
}

ExternalPart external_part(onnx::TensorProto& tensor, const std::string& label, const std::optional<fs::path>& folder) {
  const std::string location = external_entry(tensor, "location");
  if (!folder) fail("{}: its weights are in the file '{}', so pass the model by its path", label, location);
  const fs::path file = external_file(location, label, *folder);
  std::error_code problem;
  const std::uint64_t size = fs::file_size(file, problem);
  if (problem) fail("{}: cannot read its weights from {}: {}", label, file.string(), problem.message());
  const auto number = [&](std::string_view key, std::uint64_t value) {
    const std::string digits = external_entry(tensor, key);
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  };
  const std::uint64_t offset = number("offset", 0);
  const std::uint64_t length = number("length", size - offset);
  if (offset > size || length > size - offset) fail("{}: its weights file {} is cut short", label, file.string());
  return {&tensor, file, offset, length};
}

std::vector<ExternalPart> external_parts(onnx::GraphProto& graph, const std::string& label,
                                         const std::optional<fs::path>& folder) {
  std::vector<ExternalPart> parts;
  std::uint64_t total = 0;
  for (onnx::TensorProto* tensor : tensors_in(graph)) {
    if (tensor->data_location() != onnx::TensorProto::EXTERNAL) continue;
    parts.push_back(external_part(*tensor, label, folder));
    limits::check_bytes(label, "its external data", total += parts.back().length);
  }
  return parts;
}

}  // namespace

void load_external_data(onnx::GraphProto& graph, const std::string& label, const std::optional<fs::path>& folder) {
  for (const auto& [tensor, file, offset, length] : external_parts(graph, label, folder)) {
    std::string bytes(length, '\0');
    std::ifstream stream(file, std::ios::binary);
    if (!stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)))
      fail("{}: cannot read its weights from {}", label, file.string());
    tensor->set_raw_data(std::move(bytes));
    tensor->clear_external_data();
    tensor->clear_data_location();
  }
}

std::set<fs::path> external_data_files(const fs::path& model) {
  std::set<fs::path> files;
  try {
    onnx::ModelProto proto = parse_onnx(read_file(model), model.string());
    for (const ExternalPart& part : external_parts(*proto.mutable_graph(), model.string(), model.parent_path()))
      files.insert(part.file);
  } catch (const Error&) {
    return {};
  }
  return files;
}

}  // namespace detquant
