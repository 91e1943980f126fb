#pragma once

#include <nlohmann/json.hpp>

#include "detquant/report.hpp"

namespace detquant {

using Json = nlohmann::ordered_json;

// Those that several files use. They come before the templates, which would not find the first two otherwise.
Json json_of(const float& value);
Json json_of(const std::filesystem::path& path);
Json json_of(const Interval& interval);
Json json_of(const HeadSummary& head);
Json json_of(const PreprocessChoice& choice);
Json json_of(const DetectionChanges& changes);
Json json_of(const Port& port);
Json json_of(const ChainPart& part);

/// Each struct of a result has an overload; other values are written as they are.
template <typename T>
Json json_of(const T& value) {
  return value;
}

template <typename T>
Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

template <typename Items>
Json list_of(const Items& items) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(json_of(item));
  return list;
}

/// ASCII only, so that no name can carry a control character to a terminal.
std::string written(const Json& json);

}  // namespace detquant
