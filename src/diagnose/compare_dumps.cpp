#include <algorithm>

#include "diagnose/comparison.hpp"

namespace detquant {

void compare_dumps(const Dump& source, const Dump& converted, CompareResult& result) {
  constexpr double most_sound_error = 0.25;  // The counterpart of an agreement of 75.
  Names names;
  Shapes shapes;
  for (const auto& [name, tensor] : source.runs.front())
    shapes[names.emplace_back(name)] = {tensor.dtype(), tensor.shape()};
  const std::map<std::string, std::string> pairs = pair_by_name_or_shape(names, shapes, types_in(converted));
  if (pairs.empty()) fail("{}: no tensor in it has the name or the shape of one in {}", converted.label, source.label);
  result.images = std::min(source.runs.size(), converted.runs.size());
  double worst = 0;
  for (const std::string& name : names) {
    if (!pairs.contains(name)) continue;
    double error = 0;
    for (std::size_t run = 0; run < result.images; ++run) {
      const auto values = [&](const Dump& dump, const std::string& tensor) {
        return std::ranges::find(dump.runs[run], tensor, &NamedTensors::value_type::first)->second.floats();
      };
      error = std::max(error, relative_error(values(converted, pairs.at(name)), values(source, name)));
    }
    result.layers.push_back({name, pairs.at(name), std::nullopt, error});
    if (error > most_sound_error && worst <= most_sound_error) {
      result.findings.push_back({.cause = "unknown",
                                 .source_tensor = name,
                                 .converted_tensor = pairs.at(name),
                                 .message = "this is the first tensor that differs by more than rounding would",
                                 .evidence = fmt::format("Its error is {:.0f}%", 100 * error),
                                 .fix = "Pass the model as the source, so that layers can be run and causes tried"});
    }
    worst = std::max(worst, error);
  }
  result.agreement = 100 * std::max(0.0, 1 - worst);
  result.seen = {fmt::format("the tensors that both dumps have ({})", pairs.size())};
  result.not_seen = {"the detections and each layer's own error, which need a model",
                     "the preprocessing, decode and NMS"};
}

}  // namespace detquant
