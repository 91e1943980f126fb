#include "formats/dump.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/binary.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/json_extent.hpp"
#include "core/limits.hpp"

namespace detquant {
namespace {

using DumpJson = nlohmann::ordered_json;

/// Far enough into a file to meet its first keys.
constexpr std::size_t opening_bytes = 4096;

Tensor polygraphy_array(const DumpJson& entry, const std::string& name) {
  if (entry.contains("values")) return polygraphy_array(entry.at("values"), name);
  if (entry.contains("tensor"))
    fail("'{}' is a PyTorch tensor. Run Polygraphy with NumPy inputs, so that it saves NumPy arrays", name);
  const std::vector<unsigned char> bytes = YAML::DecodeBase64(entry.at("array").get<std::string>());
  const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return file.starts_with("PK") ? read_npz(file, name).at(0).second : read_npy(file, "'" + name + "'");
}

std::vector<NamedTensors> polygraphy_runs(const DumpJson& file, bool first_runner, std::size_t file_size) {
  if (file.is_array()) fail("these are Polygraphy's inputs; pass what its --save-outputs wrote");
  const DumpJson& runners = file.at("lst");
  limits::CopyBudget budget("one runner", file_size);
  std::vector<NamedTensors> runs;
  for (const DumpJson& iteration : runners.at(first_runner ? 0 : runners.size() - 1).at(1)) {
    NamedTensors& run = runs.emplace_back();
    for (const auto& [name, entry] : iteration.at("outputs").items())
      budget.spend(run.emplace_back(name, polygraphy_array(entry, name)).second.bytes().size());
  }
  return runs;
}

/// trtexec writes nan and inf bare, which is not JSON.
std::string with_quoted_words(const std::string& text) {
  std::string result;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at + (text[at] == '-' ? 1 : 0));
    if (!in_string && (rest.starts_with("nan") || rest.starts_with("inf"))) {
      const std::size_t length = text[at] == '-' ? 4 : 3;
      result += '"' + text.substr(at, length) + '"';
      at += length - 1;
      continue;
    }
    result += text[at];
    if (text[at] == '"') in_string = !in_string;
    if (text[at] == '\\' && at + 1 < text.size()) result += text[++at];
  }
  return result;
}

NamedTensors trtexec_run(const DumpJson& file) {
  NamedTensors run;
  for (const DumpJson& entry : file) {
    std::vector<float> values;
    for (const DumpJson& value : entry.at("values"))
      values.push_back(value.is_string() ? std::strtof(value.get<std::string>().c_str(), nullptr) : value.get<float>());
    const std::string dimensions = entry.at("dimensions");
    Shape shape;
    double count = 1;
    std::istringstream parts(dimensions);
    for (std::string part; std::getline(parts, part, 'x');)
      count *= static_cast<double>(shape.emplace_back(std::max(0LL, std::strtoll(part.c_str(), nullptr, 10))));
    const std::string name = entry.at("name");
    if (count != static_cast<double>(values.size()))
      fail("'{}' is {}, but has {} values", name, dimensions, values.size());
    run.emplace_back(name, Tensor(count == 0 ? Shape{0} : shape, values));
  }
  return run;
}

std::optional<std::vector<NamedTensors>> json_runs(const std::filesystem::path& path, bool first_runner) {
  const std::string text = read_text(path);
  const auto opens_with = [&](std::string_view key) {
    return std::string_view(text).substr(0, opening_bytes).find(key) != std::string_view::npos;
  };
  const bool is_polygraphy = opens_with("\"lst\"") || opens_with("\"array\"");
  if (!is_polygraphy && !opens_with("\"dimensions\"")) return std::nullopt;
  const JsonExtent extent = extent_of_json(text);
  limits::check_nesting(path.string(), extent.depth);
  // An object that keeps its order searches all of its keys for each new one.
  if (extent.keys > limits::nodes) fail("{}: it is over the limit of {} tensors a run", path.string(), limits::nodes);
  try {
    if (is_polygraphy) return polygraphy_runs(DumpJson::parse(text), first_runner, text.size());
    return std::vector<NamedTensors>{trtexec_run(DumpJson::parse(with_quoted_words(text)))};
  } catch (const std::exception& error) {
    fail("{}: cannot read it as a dump: {}", path.string(), error.what());
  }
}

}  // namespace

bool may_be_dump(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".json" || extension == ".npz" || extension == ".npy";
}

std::optional<Dump> read_dump(const std::filesystem::path& path, bool first_runner) {
  Dump dump{path.string()};
  if (extension_of(path) == ".npz") {
    dump.runs.push_back(read_npz(read_file(path), dump.label));
  } else if (extension_of(path) == ".npy") {
    dump.runs.emplace_back().emplace_back(path.stem().string(), read_npy(read_file(path), dump.label));
  } else if (auto runs = json_runs(path, first_runner)) {
    dump.runs = std::move(*runs);
  } else {
    return std::nullopt;
  }
  if (dump.runs.empty() || dump.runs.front().empty()) fail("{}: it holds no tensors", dump.label);
  for (NamedTensors& run : dump.runs) {
    if (!std::ranges::equal(run, dump.runs.front(), {}, &NamedTensors::value_type::first,
                            &NamedTensors::value_type::first))
      fail("{}: its runs do not hold the same tensors", dump.label);
    for (auto& [name, tensor] : run) {
      if (tensor.dtype() == DType::float16 || tensor.dtype() == DType::float64)
        tensor = Tensor(tensor.shape(), tensor.floats());
    }
  }
  return dump;
}

void split_runs(Dump& dump, std::size_t runs) {
  std::vector<NamedTensors> parts;
  for (const NamedTensors& whole : dump.runs) {
    for (std::size_t run = 0; run < runs; ++run) {
      NamedTensors& part = parts.emplace_back();
      for (const auto& [name, tensor] : whole) {
        Shape shape = tensor.shape();
        if (shape.empty() || shape[0] % runs != 0)
          fail("{}: it holds {} runs, but '{}' is {}", dump.label, runs, name, shape);
        shape[0] /= static_cast<std::int64_t>(runs);
        Tensor one(tensor.dtype(), shape);
        std::ranges::copy(tensor.bytes().subspan(run * one.bytes().size(), one.bytes().size()),
                          one.writable_bytes().begin());
        part.emplace_back(name, one);
      }
    }
  }
  dump.runs = std::move(parts);
}

std::string polygraphy_inputs(const Tensors& inputs) {
  DumpJson run = DumpJson::object();
  for (const auto& [name, tensor] : inputs) {
    const std::string file = write_npy(tensor);
    run[name] = {{"array", YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(file.data()), file.size())},
                 {"polygraphy_class", "ndarray"}};
  }
  return run.dump(-1, ' ', true, DumpJson::error_handler_t::replace);
}

}  // namespace detquant
