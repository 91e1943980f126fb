#include "data/label_folder.hpp"

#include <algorithm>
#include <set>

#include "data/folder.hpp"
#include "data/pairing.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

Paths without_extensions(Paths paths) {
  for (fs::path& path : paths) path = fs::absolute(path).lexically_normal().replace_extension();
  return paths;
}

void warn_of_background(const Paths& found, const LabelRequest& request, Warnings& warnings) {
  std::vector<std::string> unlabelled;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (found[index].empty()) unlabelled.push_back(request.images[index].string());
  }
  if (unlabelled.empty()) return;
  warnings.push_back(fmt::format("{}: images with no label file count as background: {}", request.labels.string(),
                                 first_few(unlabelled)));
}

fs::path label_path_of(const fs::path& image) {
  constexpr std::string_view images = "/images/";
  std::string path = fs::absolute(image).lexically_normal().replace_extension(".txt").string();
  if (const std::size_t at = path.rfind(images); at != std::string::npos) path.replace(at, images.size(), "/labels/");
  return path;
}

}  // namespace

LabelFolder survey_label_folder(const LabelRequest& request) {
  LabelFolder folder;
  Paths text;
  Paths xml;
  for (const fs::path& file : files_under(request.labels)) {
    const std::string extension = extension_of(file);
    if (lower_case(file.filename().string()) == "classes.txt") {
      if (fs::equivalent(file.parent_path(), request.labels)) folder.names_file = file;
    } else if (extension == ".txt" || extension == ".xml") {
      (extension == ".txt" ? text : xml).push_back(file);
    } else if (extension == ".json" && folder.hint.empty()) {
      folder.hint = fmt::format("; for COCO labels, give a file such as {}", file.string());
    }
  }
  if (!folder.names_file.empty()) {
    for (const Line& line : read_lines(folder.names_file)) folder.names.push_back(line.text);
  }
  std::set<fs::path> stems;
  for (const fs::path& image : request.images) stems.insert(image.stem());
  const auto has_image = [&](const fs::path& file) { return stems.contains(file.stem()); };
  folder.is_voc = text.empty() || std::ranges::count_if(xml, has_image) > std::ranges::count_if(text, has_image);
  folder.files = folder.is_voc ? xml : text;
  if (folder.files.empty()) {
    fail("{}: there are no YOLO label files (.txt) or Pascal VOC files (.xml) in this folder{}",
         request.labels.string(), folder.hint);
  }
  return folder;
}

Paths pair_label_files(const LabelFolder& folder, const LabelRequest& request, Warnings& warnings) {
  const std::string source = request.labels.string();
  const Paths& files = folder.files;
  Paths found;
  std::set<fs::path> unpaired(files.begin(), files.end());
  for (const auto& pair : pair_by_path(without_extensions(request.images), without_extensions(files), request.labels)) {
    unpaired.erase(found.emplace_back(pair ? files[*pair] : fs::path()));
  }
  if (unpaired.size() == files.size()) {
    fail("{}: the labels match none of the images: they have names like {}, but the images are like {}{}", source,
         files.front().filename().string(), request.images.front().filename().string(), folder.hint);
  }
  warn_of_background(found, request, warnings);
  if (!unpaired.empty()) {
    warnings.push_back(
        fmt::format("{}: some label files match no image: {}", source, first_few({unpaired.begin(), unpaired.end()})));
  }
  return found;
}

Paths label_files_beside(const LabelRequest& request, Warnings& warnings) {
  Paths found;
  for (const fs::path& image : request.images) {
    const fs::path file = label_path_of(image);
    std::error_code unreadable;
    found.push_back(fs::exists(file, unreadable) ? file : fs::path());
  }
  if (std::ranges::all_of(found, &fs::path::empty)) {
    fail("{}: none of the images has a label file: that of {} would be {}", request.labels.string(),
         request.images.front().string(), label_path_of(request.images.front()).string());
  }
  warn_of_background(found, request, warnings);
  return found;
}

}  // namespace detquant
