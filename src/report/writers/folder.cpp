#include <algorithm>

#include "core/draft.hpp"
#include "data/images/encode.hpp"
#include "report/writers/detection_writer.hpp"
#include "report/writers/draw.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

fs::path in_full(const fs::path& file) { return fs::absolute(file).lexically_normal(); }

/// The deepest folder that holds all the files.
fs::path common_folder(const std::vector<fs::path>& files) {
  if (files.empty()) return {};
  fs::path common = in_full(files.front()).parent_path();
  for (const fs::path& file : files) {
    const fs::path folder = in_full(file).parent_path();
    while (std::mismatch(common.begin(), common.end(), folder.begin(), folder.end()).first != common.end()) {
      common = common.parent_path();
    }
  }
  return common;
}

class FolderWriter : public DetectionWriter {
 public:
  explicit FolderWriter(const WriterRequest& request)
      : root_(common_folder(request.pictures.files())), folder_(request.output), job_(request.job()) {
    // Frames are claimed as they come, since a video's count is not sure.
    for (const fs::path& file : request.pictures.images()) claim_drawing(job_, name_of({.file = file}), file);
    Draft().add(folder_ / "picture");
  }

  std::string render(Picture& picture, const ImageResult& result) const override {
    draw_detections(*picture.pixels, result.detections);
    return encode_image(*picture.pixels, name_of(picture));
  }

  void write(const Picture& picture, const std::string& rendered) override {
    const fs::path target = name_of(picture);
    draft_.write(target, stamped(rendered, claim_drawing(job_, target, picture.file)));
  }

  void finish(Warnings& /*warnings*/) override { draft_.commit(); }

 private:
  /// Subfolders are kept, since they may hold files of the same name.
  fs::path name_of(const Picture& picture) const {
    if (picture.arrival) return folder_ / fmt::format("{:06}.jpg", *picture.frame);
    if (picture.file.empty()) return folder_ / fmt::format("{:06}.jpg", picture.position);
    fs::path name = folder_ / in_full(picture.file).lexically_relative(root_);
    if (picture.frame) return name.replace_extension() += fmt::format("_{:06}.jpg", *picture.frame);
    return has_image_extension(name) ? name : name += ".jpg";
  }

  fs::path root_;
  fs::path folder_;
  Job job_;
  Draft draft_;
};

}  // namespace

std::unique_ptr<DetectionWriter> open_folder_writer(const WriterRequest& request) {
  return std::make_unique<FolderWriter>(request);
}

}  // namespace detquant
