#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/video/ffmpeg.hpp"
#include "detquant/sources.hpp"

namespace detquant {

/// A camera, standard input, or a stream on the network: something that does not wait, and may never end.
struct LiveSource {
  std::string address;
  std::string label;  ///< For messages and results. It lacks a URL's password and query, which may be secrets.
  Ffmpeg::Arguments opening;
  bool may_be_recorded = false;  ///< A file may lie behind it, which comes as fast as it is read.

  /// Writes each of its frames once, for `read_frame`.
  std::unique_ptr<Ffmpeg> start() const;
  /// Why that ffmpeg stopped, if it said.
  std::string complaint(const Ffmpeg& ffmpeg) const;
  [[noreturn]] void refuse(const Ffmpeg& ffmpeg) const;
};

/// For a camera's number or device, "-" or a URL. A file or folder of that name comes first.
std::optional<LiveSource> as_live_source(const ImageSource& source);

/// Fails if it has company.
std::optional<LiveSource> live_source_among(const std::vector<ImageSource>& sources);

}  // namespace detquant
