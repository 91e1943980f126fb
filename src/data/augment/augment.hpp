#pragma once

#include <functional>

#include "core/random.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

enum class Colours { varied, kept };

/// A picture of the given size that is made from the user's photos, but has other framing, contrast and colours. Photos
/// from one camera or one time of day excite only some of a network's channels, and ranges that are taken from them
/// alone clip on all other photos. `draw` gives one of the photos.
Image augmented(Size size, const std::function<Image()>& draw, Random& random, Colours colours = Colours::varied);

}  // namespace detquant
