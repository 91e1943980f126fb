#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "data/labels/label_list.hpp"

namespace detquant {

/// Takes an entry of the list with that key, or of the file's own list if the key is empty.
using EntryVisitor = std::function<void(const std::string& list, const nlohmann::json& entry)>;

/// Hands over one entry at a time and keeps none, so that a file of any size needs little memory. Returns what is left
/// of the file. A failure names the file and the entry.
nlohmann::json read_json_entries(const std::filesystem::path& path, const EntryVisitor& visit, bool with_masks = false);

/// Converters often write numbers as text, so each of these takes both. The last two fail on any other value.
std::optional<double> as_number(const nlohmann::json& value);
double number_of(const nlohmann::json& value, std::string_view key);
std::optional<double> number_in(const nlohmann::json& entry, const char* key);

/// One of the tasks that Label Studio exports as JSON.
void add_label_studio_task(const nlohmann::json& task, LabelList& list);

}  // namespace detquant
