#include <yaml-cpp/yaml.h>

#include "chain/chain.hpp"

namespace detquant {

std::filesystem::path part_file(const std::filesystem::path& path, const std::string& part, bool is_tflite) {
  return std::filesystem::path(path).replace_extension(part + (is_tflite ? ".tflite" : ".onnx"));
}

/// Tensors are often called 528 or the like, which stays text only in quotes.
std::string chain_yaml(const Chain& chain) {
  YAML::Emitter out;
  out << YAML::BeginMap << "version" << 1 << "parts" << YAML::BeginMap;
  for (const Part& part : chain.parts) {
    out << part.name << YAML::BeginMap << "model" << part.file.filename().string();
    if (!part.sources.empty()) out << "inputs" << YAML::BeginMap;
    for (const Value& input : part.graph.inputs) {
      if (part.sources.contains(input.name))
        out << YAML::DoubleQuoted << input.name << YAML::DoubleQuoted << part.sources.at(input.name).text();
    }
    if (!part.sources.empty()) out << YAML::EndMap;
    out << YAML::EndMap;
  }
  out << YAML::EndMap;
  if (chain.outputs != chain.loose_outputs()) {
    out << "outputs" << YAML::BeginSeq;
    for (const PartPort& output : chain.outputs) out << YAML::DoubleQuoted << output.text();
    out << YAML::EndSeq;
  }
  out << YAML::EndMap;
  return std::string(out.c_str()) + "\n";
}

std::filesystem::path write_chain(Chain chain, const std::filesystem::path& path, const Job& job, Draft& draft) {
  for (Part& part : chain.parts) {
    part.file = part_file(path, part.name, extension_of(part.file) == ".tflite");
    job.claim(part.file);
    draft.write(part.file, stamped(*part.bytes, job.stamp));
  }
  return draft.write(path, stamped(chain_yaml(chain), job.stamp));
}

}  // namespace detquant
