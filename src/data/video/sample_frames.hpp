#pragma once

#include <cstddef>
#include <vector>

#include "data/sources/image_set.hpp"
#include "data/video/video.hpp"

namespace detquant {

/// Up to `count` frames, evenly spread over the videos laid end to end, from a seeded start. Each video is decoded
/// once.
ImageSet sample_frames(const std::vector<Video>& videos, std::size_t count);

}  // namespace detquant
