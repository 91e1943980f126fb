#include "data/video/sample_frames.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/random.hpp"
#include "data/images/encode.hpp"
#include "data/video/live_reader.hpp"

namespace detquant {

ImageSet sample_frames(const std::vector<Video>& videos, std::size_t count) {
  std::size_t total = 0;
  for (const Video& video : videos) total += video.frames;
  if (total == 0) return {};
  count = std::min(count, total);

  // Each frame adds `count` to a running sum, and is taken if that passes a multiple of `total`.
  std::size_t sum = Random(0).below(total);
  const auto folder = std::make_shared<const ScratchFolder>();
  ImageSet frames;
  for (const Video& video : videos) {
    const std::size_t share = (sum + video.frames * count) / total;
    const std::string selection = fmt::format("gte(mod({0}+n*{1},{2})+{1},{2})", sum, count, total);
    sum = (sum + video.frames * count) % total;
    if (share == 0) continue;
    VideoReader reader(video.file, share, selection);
    while (const std::optional<Image> frame = reader.next()) {
      const std::filesystem::path file = folder->path() / fmt::format("{}.jpg", frames.size());
      write_file(file, encode_image(*frame, file));
      frames.emplace_back(StoredFrame{file, folder});
    }
  }
  return frames;
}

void record_frames(const LiveSource& source, std::size_t count, const std::filesystem::path& folder,
                   const Workers& workers) {
  constexpr std::size_t spacing = 8;  // A quarter of a second, in which a scene changes a little.
  LiveReader reader(source);
  std::vector<std::filesystem::path> files;
  std::size_t seen = 0;
  const auto report = [&] {
    workers.report("Recording", seen, spacing * count);
    return true;
  };
  // Where the stream will end is not known, so the step between saved frames doubles as it goes on.
  for (std::size_t step = 1, due = 0; seen < spacing * count && report();) {
    const std::optional<LiveFrame> frame = reader.next(report);
    if (!frame) break;
    seen = std::min(frame->number + 1, spacing * count);
    if (frame->number < due) continue;
    files.push_back(folder / fmt::format("{:06}.jpg", frame->number));
    write_file(files.back(), encode_image(frame->pixels, files.back()));
    if (files.size() == 2 * count) {
      for (std::size_t index = count; index-- > 0;) {
        std::filesystem::remove(files[2 * index]);
        files.erase(files.begin() + static_cast<std::ptrdiff_t>(2 * index));
      }
      step *= 2;
    }
    due = frame->number + step;
  }
  for (std::size_t index = 0; files.size() > count && index < files.size(); ++index) {
    if (index * count / files.size() == (index + 1) * count / files.size()) std::filesystem::remove(files[index]);
  }
}

}  // namespace detquant
