#include "detector/preprocess/input_data.hpp"

#include <fmt/ranges.h>

#include <set>

#include "data/sources/find_files.hpp"

namespace detquant {
namespace {

bool has_samples(const GivenInputs& given, const std::string& input) {
  return given.contains(input) && (!given.at(input).data.empty() || !given.at(input).npy.empty());
}

std::variant<std::filesystem::path, const Image*> key_of(const ImageRef& image) {
  if (const auto* file = std::get_if<std::filesystem::path>(&image)) return identity_of_file(*file);
  return std::holds_alternative<const Image*>(image) ? std::get<const Image*>(image) : nullptr;
}

bool are_distinct(const ImageSet& images) {
  std::set<decltype(key_of({}))> seen;
  return std::ranges::all_of(images, [&](const ImageRef& image) { return seen.insert(key_of(image)).second; });
}

bool are_arrays(const std::vector<ImageSource>& images) {
  const auto* path = images.empty() ? nullptr : std::get_if<std::filesystem::path>(&images.front());
  return path && !array_files(*path).empty();
}

/// The one input that the verb's own images or arrays are for.
std::string fed_by_position(const DetectorModel& detector, const GivenInputs& given, bool arrays) {
  const ImageInput& input = detector.input;
  if (input.takes_pixels() && !has_samples(given, input.name)) return input.name;
  Names unfed;
  for (const Slot& slot : input.others) {
    if (!has_samples(given, slot.name)) unfed.push_back(slot.name);
  }
  if (arrays && unfed.size() == 1) return unfed.front();
  if (input.takes_pixels() || unfed.empty())
    fail("{}: --input feeds all its image inputs, so the other images have no use", detector.source.label);
  fail(
      "{}: it holds no detector, since it takes no image: expected [N,3,H,W] or [N,H,W,3], but its input '{}' is {}. "
      "Give each input arrays with --input NAME=SOURCE, or put the models that make them in a chain",
      detector.source.label, input.others.front().name, input.others.front().shape);
}

}  // namespace

InputData::InputData(const DetectorModel& detector, const GivenInputs& given, const std::vector<ImageSource>& images,
                     const PreprocessOptions& typed)
    : label_(detector.source.label), pictures_(&images) {
  const ImageInput& input = detector.input;
  const bool arrays = are_arrays(images);
  const std::string positional = images.empty() ? "" : fed_by_position(detector, given, arrays);
  const std::vector<Slot> slots = input.slots();
  Names counts;
  std::set<std::size_t> sizes;
  for (const Slot& slot : slots) {
    if (slot.name != positional && !has_samples(given, slot.name)) {
      fail("{}: there is no data for its input '{}' ({} {}). Give it with --input NAME=SOURCE", label_, slot.name,
           name_of(slot.format.dtype), slot.shape);
    }
    const InputSource none;
    const InputSource& said = given.contains(slot.name) ? given.at(slot.name) : none;
    const std::vector<ImageSource>& data = slot.name == positional ? images : said.data;
    const Feed& feed = feeds_
                           .try_emplace(slot.name == input.name ? "" : slot.name, said, data, slot,
                                        slots.size() == 1 ? typed : PreprocessOptions{})
                           .first->second;
    if (slot.name == input.name) pictures_ = &data;
    counts.push_back(fmt::format("{} for '{}'", feed.size(), slot.name));
    sizes.insert(feed.size());
  }
  if (slots.size() > 1 && !uses_images() && (!typed.mean.empty() || !typed.std.empty()))
    fail("{}: it has several inputs of arrays, so say which is meant: --mean NAME=V and --std NAME=V", label_);
  if (sizes.size() - sizes.count(1) > 1) {
    fail("{}: its inputs pair up by order, so each needs the same number of samples, or one for all. There are {}",
         label_, fmt::join(counts, " and "));
  }
  number_samples(*sizes.rbegin());
}

void InputData::number_samples(std::size_t count) {
  const Feed* lead = feed("");
  if (!lead || lead->images().size() != count || !are_distinct(lead->images()))
    stand_ins_.assign(count, Image{1, 1, {0, 0, 0}});
  for (const ImageRef& image : has_pictures() ? lead->images() : images_in_order(stand_ins_))
    numbers_.emplace(key_of(image), numbers_.size());
}

bool InputData::uses_images() const {
  return std::ranges::any_of(feeds_, [](const auto& entry) { return !entry.second.images().empty(); });
}

std::size_t InputData::number_of(const ImageRef& image) const {
  const auto found = numbers_.find(key_of(image));
  if (found != numbers_.end()) return found->second;
  const auto* file = std::get_if<std::filesystem::path>(&image);
  fail("{}: it is not among the images that the other inputs of {} are paired with", file ? file->string() : "an image",
       label_);
}

void check_given_inputs(const GivenInputs& given, std::span<const DetectorModel> detectors) {
  const DetectorModel& first = detectors.front();
  NameSet others;
  for (const DetectorModel& detector : detectors) {
    for (const auto& [name, value] : detector.input.extras) others.insert(name);
  }
  for (const auto& [name, source] : given) {
    const int kinds = !source.constant.empty() + !source.data.empty() + !source.npy.empty();
    if (!others.contains(name) && name != first.input.name) {
      fail("{}: it has no input '{}': {}it takes {}", first.source.label, name,
           first.input.takes_pixels() ? fmt::format("its image input is '{}', and besides the image ", first.input.name)
                                      : "",
           others.empty() ? "nothing" : fmt::format("{}", fmt::join(others, ", ")));
    }
    if (kinds > 1) fail("the input '{}' is given more than one source", name);
    const bool is_scaled = !source.mean.empty() || !source.std.empty() || source.scale || !source.made_by.empty();
    if (!source.constant.empty() && is_scaled) fail("the input '{}' is a constant, which takes no scaling", name);
  }
}

const std::vector<ImageSource>& supply_inputs(std::span<DetectorModel> detectors, const GivenInputs& given,
                                              const std::vector<ImageSource>& images, const PreprocessOptions& typed) {
  check_given_inputs(given, detectors);
  const DetectorModel& first = detectors.front();
  const bool is_named = std::ranges::any_of(given, [&](const auto& entry) { return has_samples(given, entry.first); });
  const bool takes_one_picture = first.input.takes_pixels() && first.input.others.empty();
  const bool is_usual = takes_one_picture && !given.contains(first.input.name) && !are_arrays(images);
  const bool has_data = !is_usual && (is_named || !images.empty());
  const auto data = has_data ? std::make_shared<const InputData>(first, given, images, typed) : nullptr;
  for (DetectorModel& detector : detectors) share_inputs(detector, data, !images.empty() || is_named);
  return data ? data->images() : images;  // NOLINT(bugprone-return-const-ref-from-parameter): the header says so.
}

void share_inputs(DetectorModel& detector, const std::shared_ptr<const InputData>& data, bool will_run) {
  ImageInput& input = detector.input;
  input.data = data;
  for (const Slot& slot : will_run ? input.slots() : std::vector<Slot>{}) {
    if (data ? input.feed_of(slot) != nullptr : slot.name == input.name) continue;
    fail("{}: it has an input '{}' {} that the first model lacks", detector.source.label, slot.name, slot.shape);
  }
}

void require_pictures(const DetectorModel& detector, std::string_view purpose) {
  if (!detector.input.data || detector.input.data->has_pictures()) return;
  fail("{}: to {}, its first image input needs a picture of its own for each sample, not arrays or repeats",
       detector.source.label, purpose);
}

}  // namespace detquant
