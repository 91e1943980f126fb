#include "data/sources/picture_stream.hpp"

#include <algorithm>
#include <limits>

#include "data/sources/find_files.hpp"
#include "data/video/sample_frames.hpp"

namespace detquant {

namespace fs = std::filesystem;

PictureStream::PictureStream(const std::vector<ImageSource>& sources, std::optional<std::size_t> limit,
                             Warnings& warnings) {
  if (sources.empty()) fail("no images were given");
  const std::size_t most = limit.value_or(std::numeric_limits<std::size_t>::max());
  if (const std::optional<LiveSource> live = live_source_among(sources)) {
    live_ = std::make_unique<LiveReader>(*live);
    size_ = most;
    return;
  }
  const auto add = [&](const auto& part, std::size_t pictures) {
    if (size_ == most) return;
    parts_.emplace_back(part);
    size_ += pictures;
  };
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (const auto* image = std::get_if<Image>(&sources[index])) {
      check_pixels(*image, index);
      add(image, 1);
      continue;
    }
    const std::vector<fs::path> files = find_files({sources[index]}, Split::val);
    const bool has_images = !std::ranges::all_of(files, is_video);
    for (const fs::path& file : files) {
      files_.push_back(file);
      if (!is_video(file) || size_ == most) {
        add(file, 1);
      } else if (std::optional<Video> video = probe_or_skip(file, sources, has_images, warnings)) {
        video->frames = std::min(video->frames, most - size_);
        add(*video, video->frames);
      }
    }
  }
}

std::vector<fs::path> PictureStream::images() const {
  std::vector<fs::path> files;
  for (const Part& part : parts_) {
    if (const auto* file = std::get_if<fs::path>(&part)) files.push_back(*file);
  }
  return files;
}

std::optional<double> PictureStream::frame_rate() const {
  for (const Part& part : parts_) {
    if (const auto* video = std::get_if<Video>(&part)) return video->frame_rate;
  }
  return std::nullopt;
}

ImageSet PictureStream::with_sampled_frames(std::size_t frames) {
  ImageSet images;
  constexpr std::size_t live_frames =
      4;  // Frames that follow each other are alike, so more would only delay the start.
  if (live_) first_frames_ = live_->first_frames(std::min(frames, live_frames), goes_on);
  for (const Image& frame : first_frames_) images.emplace_back(&frame);
  std::vector<Video> videos;
  for (const Part& part : parts_) {
    if (const auto* file = std::get_if<fs::path>(&part)) images.emplace_back(*file);
    if (const auto* image = std::get_if<const Image*>(&part)) images.emplace_back(*image);
    if (const auto* video = std::get_if<Video>(&part)) videos.push_back(*video);
  }
  for (const ImageRef& frame : sample_frames(videos, frames)) images.push_back(frame);
  return images;
}

std::vector<Picture> PictureStream::take(std::size_t count, Warnings& warnings) {
  std::vector<Picture> pictures;
  while (live_ && pictures.size() < count && position_ < size_ && goes_on()) {
    std::optional<LiveFrame> frame = live_->next(goes_on);
    if (!frame) break;
    pictures.push_back({position_++, live_->source().label, frame->number, std::move(frame->pixels), frame->arrival});
  }
  while (pictures.size() < count && part_ < parts_.size()) {
    if (std::optional<Picture> picture = next(warnings)) {
      picture->position = position_++;
      pictures.push_back(std::move(*picture));
    }
  }
  return pictures;
}

/// Nothing at the end of a video.
std::optional<Picture> PictureStream::next(Warnings& warnings) {
  const Part& part = parts_[part_];
  const auto* video = std::get_if<Video>(&part);
  if (video == nullptr) {
    ++part_;
    const auto* file = std::get_if<fs::path>(&part);
    return file != nullptr ? Picture{.file = *file} : Picture{.pixels = *std::get<const Image*>(part)};
  }
  if (!reader_) reader_.emplace(video->file, video->frames);
  if (std::optional<Image> pixels = reader_->next()) {
    return Picture{.file = video->file, .frame = frame_++, .pixels = std::move(pixels)};
  }
  reader_->warn_of_damage(warnings);
  reader_.reset();
  frame_ = 0;
  ++part_;
  return std::nullopt;
}

}  // namespace detquant
