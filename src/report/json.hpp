#pragma once

#include <nlohmann/json.hpp>

#include "detquant/report.hpp"

namespace detquant {

using Json = nlohmann::ordered_json;

/// Specialised for each struct of a result; other values are written as they are.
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

template <>
Json json_of(const float& value);
template <>
Json json_of(const std::filesystem::path& path);
template <>
Json json_of(const Interval& interval);
template <>
Json json_of(const HeadSummary& head);
template <>
Json json_of(const PreprocessChoice& choice);
template <>
Json json_of(const DetectionChanges& changes);
template <>
Json json_of(const Port& port);
template <>
Json json_of(const ChainPart& part);

/// ASCII only, so that no name can carry a control character to a terminal.
std::string written(const Json& json);

}  // namespace detquant
