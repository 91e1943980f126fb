#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/job.hpp"
#include "data/sources/picture_stream.hpp"
#include "detquant/detect.hpp"

namespace detquant {

/// One kind of output of `detect`. Nothing shows under the output's name until `finish`.
class DetectionWriter {
 public:
  virtual ~DetectionWriter() = default;

  /// The slow part, which several threads do at once: the bytes for one picture, on which it may draw.
  virtual std::string render(Picture& picture, const ImageResult& result) const = 0;
  /// Called for one picture at a time, in order.
  virtual void write(const Picture& picture, const std::string& rendered) = 0;
  virtual void finish(Warnings& warnings) = 0;
};

struct WriterRequest {
  std::filesystem::path output;
  const PictureStream& pictures;
  std::vector<std::filesystem::path> inputs;  ///< Files that must not be replaced.
  int class_count = 0;
  bool overwrite = false;
  bool is_named = false;  ///< The user chose the output's name.

  Job job() const { return {"detect", 0, inputs, overwrite}; }
};

/// Claims `target` for a picture or a video that is drawn on `source`, and returns its stamp. It may replace what any
/// model drew on that same source or, if the user has named this very file, on any.
Stamp claim_drawing(const Job& job, const std::filesystem::path& target, const std::filesystem::path& source,
                    bool is_named = false);

/// NAME.detected.EXT for one image or video, else the folder "detected".
std::filesystem::path default_output(const PictureStream& pictures);

/// The kind that the output's name asks for. Fails now if it cannot be written.
std::unique_ptr<DetectionWriter> open_writer(const WriterRequest& request);

// One file each in writers/.
std::unique_ptr<DetectionWriter> open_plain_file_writer(const WriterRequest& request);  ///< A picture or JSON lines.
std::unique_ptr<DetectionWriter> open_folder_writer(const WriterRequest& request);
std::unique_ptr<DetectionWriter> open_video_writer(const WriterRequest& request);
std::unique_ptr<DetectionWriter> open_coco_writer(const WriterRequest& request);

/// The same object as in the `results` of `to_json`, on one line.
std::string to_json_line(const ImageResult& result);

}  // namespace detquant
