// DOTA's labels: a row of "x1 y1 x2 y2 x3 y3 x4 y4 class difficult" for each object, in pixels. Rows such as "gsd:0.15"
// may come first.
#include <sstream>

#include "data/labels/label_list.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

constexpr std::size_t corner_numbers = 8;

/// None for a comment.
std::vector<std::string> words_of(const Line& line) {
  std::istringstream text(line.text);
  if ((text >> std::ws).peek() == '#') return {};
  return {std::istream_iterator<std::string>(text), {}};
}

bool is_heading(const Line& line) { return line.text.starts_with("imagesource:") || line.text.starts_with("gsd:"); }

GroundTruth object_of(const std::vector<std::string>& words, LabelList& list) {
  if (words.size() <= corner_numbers) fail("expected the x y of four corners and then a class, as DOTA has them");
  std::array<double, corner_numbers> corners{};
  for (std::size_t at = 0; at < corners.size(); ++at) {
    const std::optional<double> number = parse_number(words[at]);
    if (!number) fail("{:?} is not a number", words[at].substr(0, 40));
    corners[at] = *number;
  }
  const std::optional<double> difficulty =
      words.size() > corner_numbers + 1 ? parse_number(words.back()) : std::nullopt;
  std::string name = words[corner_numbers];
  for (std::size_t at = corner_numbers + 1; at < words.size() - (difficulty ? 1 : 0); ++at) name += " " + words[at];
  GroundTruth object = labelled_object(box_around(corners), list.use_category(name));
  object.oriented = oriented_box_around(corners);
  object.crowd = difficulty.value_or(0) != 0;
  return object;
}

}  // namespace

bool are_dota_files(const std::vector<std::filesystem::path>& paths) {
  for (const std::filesystem::path& path : paths) {
    if (path.empty()) continue;
    for (const Line& line : read_lines(path)) {
      const std::vector<std::string> words = words_of(line);
      if (words.empty()) continue;
      // A YOLO row holds only numbers, and perhaps a comment.
      return is_heading(line) || (words.size() > corner_numbers && !parse_number(words[corner_numbers]) &&
                                  line.text.find('#') == std::string::npos);
    }
  }
  return false;
}

void add_dota_file(const std::filesystem::path& path, LabelList& list) {
  ListedImage image{path};
  for (const Line& line : read_lines(path)) {
    const std::vector<std::string> words = words_of(line);
    if (words.empty() || is_heading(line)) continue;
    image.ground_truths.push_back(with_error_place(fmt::format("{}: line {}", path.string(), line.number),
                                                   [&] { return object_of(words, list); }));
  }
  list.images.push_back(std::move(image));
}

}  // namespace detquant
