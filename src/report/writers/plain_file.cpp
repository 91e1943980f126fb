#include "core/draft.hpp"
#include "data/images/encode.hpp"
#include "report/writers/detection_writer.hpp"
#include "report/writers/draw.hpp"

namespace detquant {
namespace {

bool holds_our_lines(const std::filesystem::path& file) {
  std::string line;
  if (opens_with(file, R"({"file":)")) std::getline(std::ifstream(file), line);
  return line.find(R"(,"frame":)") != std::string::npos && line.find(R"(],"detections":[)") != std::string::npos;
}

/// One file that is no more than what was rendered, end to end.
class PlainFileWriter : public DetectionWriter {
 public:
  explicit PlainFileWriter(const WriterRequest& request) : output_(request.output), file_(draft_, output_) {
    if (has_image_extension(output_))
      stamp_ = claim_drawing(request.job(), output_, request.pictures.first_file(), request.is_named);
    if (!has_image_extension(output_)) request.job().claim(output_, holds_our_lines(output_));
  }

  std::string render(Picture& picture, const ImageResult& result) const override {
    if (!has_image_extension(output_)) return to_json_line(result);
    draw_detections(*picture.pixels, result.detections);
    return stamped(encode_image(*picture.pixels, output_), stamp_);
  }

  void write(const Picture& /*picture*/, const std::string& rendered) override { file_.write(rendered); }

  void finish(Warnings& /*warnings*/) override {
    file_.close();
    draft_.commit();
  }

 private:
  std::filesystem::path output_;
  Stamp stamp_;
  Draft draft_;
  DraftFile file_;
};

}  // namespace

std::unique_ptr<DetectionWriter> open_plain_file_writer(const WriterRequest& request) {
  if (has_image_extension(request.output) && request.pictures.size() > 1) {
    if (request.pictures.live()) fail("{}: for one picture of a live source, pass --limit 1", request.output.string());
    fail("{}: one picture cannot hold {} images; write a folder, a video, .jsonl or .json", request.output.string(),
         request.pictures.size());
  }
  return std::make_unique<PlainFileWriter>(request);
}

}  // namespace detquant
