#include "data/video/sample_frames.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/random.hpp"
#include "data/images/encode.hpp"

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

}  // namespace detquant
