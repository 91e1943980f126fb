#include "data/labels/label_folder.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "data/images/encode.hpp"
#include "data/labels/pairing.hpp"
#include "data/sources/data_yaml.hpp"
#include "data/sources/folder.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// CVAT keeps its names one folder above the labels, and a data.yaml lies up to two above them.
constexpr int folders_searched = 3;

/// Without its extension. A label file may have its image's before its own.
fs::path bare(const fs::path& file, bool is_label) {
  fs::path path = fs::absolute(file).lexically_normal().replace_extension();
  return is_label && has_image_extension(path) ? path.replace_extension() : path;
}

Paths bare(Paths files, bool are_labels) {
  for (fs::path& file : files) file = bare(file, are_labels);
  return files;
}

bool lists_names(const fs::path& file) {
  const std::string name = lower_case(file.filename().string());
  return name == "classes.txt" || name == "_darknet.labels" || extension_of(file) == ".names";
}

fs::path find_names_file(const fs::path& labels) {
  fs::path folder = labels;
  for (int level = 0; level < folders_searched; ++level, folder /= "..") {
    std::error_code unreadable;
    Paths files(fs::directory_iterator(folder, unreadable), {});
    std::ranges::sort(files);
    auto found = std::ranges::find_if(files, lists_names);
    if (found == files.end())
      found = std::ranges::find_if(files, [](const fs::path& file) {
        return (file.stem() == "data" || file.stem() == "dataset") && is_data_yaml(file) &&
               !read_data_yaml(file).names.empty();
      });
    if (found != files.end()) return *found;
  }
  return {};
}

/// A label file in labels/a is not for an image in images/b, if either of the two has its own counterpart. Nor is one
/// in train/labels for an image in valid/images, unless that very folder was `given`.
bool is_another_folders(const fs::path& label, const fs::path& image, const fs::path& given) {
  const fs::path own = fs::absolute(label).lexically_normal().parent_path();
  const fs::path other = fs::absolute(image).lexically_normal().parent_path();
  if (own.filename() == other.filename() || own.parent_path() == other.parent_path()) return false;
  std::error_code unreadable;
  if (own.filename() == "labels" && other.filename() == "images" &&
      own.parent_path().parent_path() == other.parent_path().parent_path())
    return !fs::equivalent(own, given, unreadable);
  const fs::path counterpart = own.parent_path() / other.filename();
  const fs::path rightful = other.parent_path() / own.filename() / image.filename();
  const bool holds_labels_too = other.filename() != "images" && fs::is_directory(counterpart, unreadable) &&
                                !fs::equivalent(counterpart, other, unreadable);
  return holds_labels_too || (fs::exists(rightful, unreadable) && !fs::equivalent(rightful, image, unreadable));
}

void warn_of_background(const Paths& found, const LabelRequest& request) {
  std::vector<std::string> unlabelled;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (found[index].empty()) unlabelled.push_back(request.images[index].string());
  }
  if (unlabelled.empty()) return;
  request.warnings.push_back(fmt::format("{}: images with no label file count as background: {}",
                                         request.labels.string(), first_few(unlabelled)));
}

fs::path label_path_of(const fs::path& image) {
  constexpr std::string_view images = "/images/";  // Ultralytics' layout has "labels" beside this folder.
  std::string path = fs::absolute(image).lexically_normal().replace_extension(".txt").string();
  if (const std::size_t at = path.rfind(images); at != std::string::npos) path.replace(at, images.size(), "/labels/");
  return path;
}

}  // namespace

LabelFolder survey_label_folder(const LabelRequest& request) {
  std::map<std::string, Paths> by_extension{{".txt", {}}, {".xml", {}}, {".json", {}}};
  for (const fs::path& file : files_under(request.labels)) {
    if (by_extension.contains(extension_of(file)) && !lists_names(file))
      by_extension[extension_of(file)].push_back(file);
  }
  std::set<fs::path> stems;
  for (const fs::path& image : request.images) stems.insert(without_upload_mark(image.stem()));
  LabelFolder folder;
  std::ptrdiff_t most = -1;
  for (const char* extension : {".txt", ".xml", ".json"}) {
    const Paths& files = by_extension[extension];
    const std::ptrdiff_t count = std::ranges::count_if(
        files, [&](const fs::path& file) { return stems.contains(without_upload_mark(bare(file, true).filename())); });
    if (!files.empty() && count > most)
      std::tie(folder.files, folder.extension, most) = std::tuple(files, extension, count);
  }
  if (folder.files.empty()) {
    fail("{}: there are no YOLO label files (.txt), Pascal VOC files (.xml) or LabelMe files (.json) in this folder",
         request.labels.string());
  }
  // Roboflow leaves one COCO file among the images, and CVAT one XML file.
  for (const char* extension : {".xml", ".json"}) {
    if (most == 0 && by_extension[extension].size() == 1 &&
        by_extension[extension][0].filename().string().find("annotations") != std::string::npos)
      folder.single_file = by_extension[extension].front();
  }
  if (most == 0 && folder.single_file.empty() && !by_extension[".json"].empty()) {
    fail("{}: no label file has the name of an image; for COCO labels, give a file such as {}", request.labels.string(),
         by_extension[".json"].front().string());
  }
  folder.names_file = find_names_file(request.labels);
  return folder;
}

Paths pair_label_files(const LabelFolder& folder, const LabelRequest& request) {
  const std::string source = request.labels.string();
  const Paths& files = folder.files;
  Paths found;
  std::set<fs::path> unpaired(files.begin(), files.end());
  for (const auto& pair : pair_by_path(bare(request.images, false), bare(files, true), request.labels)) {
    const bool belongs = pair && !is_another_folders(files[*pair], request.images[found.size()], request.labels);
    unpaired.erase(found.emplace_back(belongs ? files[*pair] : fs::path()));
  }
  if (unpaired.size() == files.size()) {
    fail("{}: the labels match none of the images: they are like {}, but the images are like {}", source,
         files.front().string(), request.images.front().string());
  }
  warn_of_background(found, request);
  if (!unpaired.empty()) {
    request.warnings.push_back(
        fmt::format("{}: some label files match no image: {}", source, first_few({unpaired.begin(), unpaired.end()})));
  }
  return found;
}

Paths label_files_beside(const LabelRequest& request) {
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
  warn_of_background(found, request);
  return found;
}

}  // namespace detquant
