#include "data/labels/pairing.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "core/fail.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using Indices = std::vector<std::size_t>;
using Parts = std::vector<std::string>;

std::vector<Parts> split_backwards(const std::vector<fs::path>& paths) {
  std::vector<Parts> result;
  for (const fs::path& path : paths) {
    Parts& parts = result.emplace_back();
    for (const fs::path& part : path.parent_path()) parts.push_back(part == "labels" ? "images" : part.string());
    parts.push_back(path.filename().string());
    std::ranges::reverse(parts);
  }
  return result;
}

/// Groups the paths by their last `depth` parts. A path that is paired has no parts left, and so is in no group.
std::map<Parts, Indices> group_by_ending(const std::vector<Parts>& paths, std::size_t depth) {
  std::map<Parts, Indices> groups;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const Parts& parts = paths[index];
    if (parts.size() >= depth) groups[Parts(parts.begin(), parts.begin() + depth)].push_back(index);
  }
  return groups;
}

std::size_t deepest(const std::vector<Parts>& paths) {
  std::size_t depth = 0;
  for (const Parts& parts : paths) depth = std::max(depth, parts.size());
  return depth;
}

std::vector<std::optional<std::size_t>> pair_as_named(const std::vector<fs::path>& images,
                                                      const std::vector<fs::path>& labelled, const fs::path& source) {
  std::vector<Parts> image_parts = split_backwards(images);
  std::vector<Parts> label_parts = split_backwards(labelled);
  std::vector<std::optional<std::size_t>> pairs(images.size());
  for (std::size_t depth = std::min(deepest(image_parts), deepest(label_parts)); depth > 0; --depth) {
    const auto image_groups = group_by_ending(image_parts, depth);
    for (auto& [ending, labels] : group_by_ending(label_parts, depth)) {
      const auto group = image_groups.find(ending);
      if (group == image_groups.end()) continue;
      const fs::path& first = images[group->second.front()];
      // A path that matches in full beats one that only ends alike.
      const auto is_partial = [&](std::size_t label) { return label_parts[label].size() > depth; };
      if (!std::ranges::all_of(labels, is_partial)) std::erase_if(labels, is_partial);
      if (labels.size() > 1) {
        fail("{}: both {} and {} could hold the labels of {}", source.string(), labelled[labels[0]].string(),
             labelled[labels[1]].string(), first.string());
      }
      for (const std::size_t image : group->second) {
        if (images[image] != first) {
          fail("{}: the labels of {} could belong to {} or to {}; give only the images that they describe",
               source.string(), labelled[labels[0]].string(), first.string(), images[image].string());
        }
        pairs[image] = labels[0];
        image_parts[image].clear();
      }
      label_parts[labels[0]].clear();
    }
  }
  return pairs;
}

}  // namespace

fs::path without_upload_mark(const fs::path& name) {
  constexpr std::size_t digits = 8;  // Label Studio takes the start of a UUID.
  const std::string text = name.string();
  if (text.find_first_not_of("0123456789abcdef") != digits) return name;
  return text[digits] == '-'                  ? text.substr(digits + 1)
         : text.compare(digits, 2, "__") == 0 ? text.substr(digits + 2)
                                              : text;
}

std::vector<std::optional<std::size_t>> pair_by_path(const std::vector<fs::path>& images,
                                                     const std::vector<fs::path>& labelled, const fs::path& source) {
  auto pairs = pair_as_named(images, labelled, source);
  if (std::ranges::any_of(pairs, &std::optional<std::size_t>::has_value)) return pairs;
  std::vector<fs::path> unmarked = labelled;
  for (fs::path& path : unmarked) path.replace_filename(without_upload_mark(path.filename()));
  return pair_as_named(images, unmarked, source);
}

}  // namespace detquant
