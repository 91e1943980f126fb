#include "core/draft.hpp"
#include "data/video/video_writer.hpp"
#include "report/writers/detection_writer.hpp"
#include "report/writers/draw.hpp"

namespace detquant {
namespace {

class DrawnVideoWriter : public DetectionWriter {
 public:
  explicit DrawnVideoWriter(const WriterRequest& request)
      : output_(request.output),
        frame_rate_(request.pictures.frame_rate().value_or(usual_frame_rate)),
        stamp_(claim_drawing(request.job(), output_, request.pictures.first_file(), request.is_named)),
        file_(draft_.add(output_)) {}

  std::string render(Picture& picture, const ImageResult& result) const override {
    draw_detections(*picture.pixels, result.detections);
    return {};
  }

  void write(const Picture& picture, const std::string& /*rendered*/) override {
    const Image& image = *picture.pixels;
    const Size size{image.width, image.height};
    if (!video_) video_.emplace(file_, output_, size, frame_rate_);
    if (size != video_->size()) {
      fail("{}: a video has one size, {}x{}, but {} is {}x{}; write a folder instead", output_.string(),
           video_->size().width, video_->size().height,
           picture.file.empty() ? fmt::format("image {}", picture.position) : picture.file.string(), size.width,
           size.height);
    }
    // A live source's frames are repeated or left out, so that the video plays at the speed at which they came.
    if (picture.arrival && !start_) start_ = picture.arrival;
    const double due = start_ ? frame_rate_ * std::chrono::duration<double>(*picture.arrival - *start_).count() : 0;
    for (const std::size_t last = start_ ? std::lround(due) : written_; written_ <= last; ++written_)
      video_->write({reinterpret_cast<const char*>(image.rgb.data()), image.rgb.size()});
  }

  void finish(Warnings& /*warnings*/) override {
    video_->finish();
    stamp_video(file_, stamp_);
    draft_.commit();
  }

 private:
  std::filesystem::path output_;
  double frame_rate_;
  Stamp stamp_;
  Draft draft_;
  std::filesystem::path file_;
  std::optional<VideoWriter> video_;  ///< The first frame gives its size.
  std::optional<std::chrono::steady_clock::time_point> start_;
  std::size_t written_ = 0;
};

}  // namespace

std::unique_ptr<DetectionWriter> open_video_writer(const WriterRequest& request) {
  return std::make_unique<DrawnVideoWriter>(request);
}

}  // namespace detquant
