#pragma once

#include <map>
#include <span>

#include "detector/detector.hpp"
#include "detector/preprocess/feed.hpp"

namespace detquant {

/// The samples of a model that takes more than one picture a run, or takes arrays.
///
/// Verbs walk through images. Here each of those stands for one sample: it is the image input's picture where that
/// input has one of its own for each sample, and else a stand-in of one pixel.
class InputData {
 public:
  InputData(const DetectorModel& detector, const GivenInputs& given, const std::vector<ImageSource>& images,
            const PreprocessOptions& typed);
  InputData(const InputData&) = delete;
  InputData& operator=(const InputData&) = delete;

  const std::vector<ImageSource>& images() const { return stand_ins_.empty() ? *pictures_ : stand_ins_; }
  bool has_pictures() const { return stand_ins_.empty(); }
  /// Some input is fed images, so that the preprocessing matters.
  bool uses_images() const;

  std::size_t number_of(const ImageRef& image) const;
  /// That of the image input has the name "". Null if there is none.
  const Feed* feed(const std::string& input) const { return feeds_.contains(input) ? &feeds_.at(input) : nullptr; }

 private:
  void number_samples(std::size_t count);

  std::string label_;
  std::map<std::string, Feed> feeds_;
  const std::vector<ImageSource>* pictures_;
  std::vector<ImageSource> stand_ins_;
  std::map<std::variant<std::filesystem::path, const Image*>, std::size_t> numbers_;
};

/// Fails if `given` names an input that none of these models has.
void check_given_inputs(const GivenInputs& given, std::span<const DetectorModel> detectors);

/// Pairs up the data for the models' inputs, and returns the images to walk through: see InputData. The arguments must
/// outlive the models. Fails if an input has no data, unless none has.
const std::vector<ImageSource>& supply_inputs(std::span<DetectorModel> detectors, const GivenInputs& given,
                                              const std::vector<ImageSource>& images, const PreprocessOptions& typed);

/// Gives another model the same data. With `will_run`, fails if that leaves one of its inputs without any.
void share_inputs(DetectorModel& detector, const std::shared_ptr<const InputData>& data, bool will_run = true);

/// Fails, with what they were needed for, unless the image input is fed pictures.
void require_pictures(const DetectorModel& detector, std::string_view purpose);

}  // namespace detquant
