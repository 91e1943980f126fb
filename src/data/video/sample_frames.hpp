#pragma once

#include <cstddef>
#include <vector>

#include "data/sources/image_set.hpp"
#include "data/video/live_source.hpp"
#include "data/video/video.hpp"

namespace detquant {

/// Up to `count` frames, evenly spread over the videos laid end to end, from a seeded start. Each video is decoded
/// once.
ImageSet sample_frames(const std::vector<Video>& videos, std::size_t count);

/// Watches the source for eight times `count` frames, or until it ends, and saves up to `count` of them, evenly spread.
void record_frames(const LiveSource& source, std::size_t count, const std::filesystem::path& folder,
                   const Workers& workers);

}  // namespace detquant
