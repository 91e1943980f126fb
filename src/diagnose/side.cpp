#include "diagnose/side.hpp"

#include <fmt/ranges.h>
#include <algorithm>

#include "adapt/resize.hpp"
#include "data/text.hpp"
#include "detector/description/metadata.hpp"
#include "detector/preprocess/known_preprocess.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

bool open_file_of_results(Side& side, const ModelSource& file, bool is_source) {
  if (file.bytes || !may_be_dump(file.path)) return false;
  side.label = file.path.string();
  side.dump = read_dump(file.path, is_source);
  if (!side.dump && is_source)
    fail("{}: the source must be a model or a dump of its tensors; COCO results can be the converted side", side.label);
  if (!side.dump) side.results = read_coco_results(file.path);
  return true;
}

DetectorModel as_fp16_model(const DetectorModel& source, const CompareOptions& options) {
  const Graph plain = spell_out(source.source);
  DetectorModel converted = source;
  converted.source = naive_fp16(plain, trace_shapes(plain, source.input.blank()));
  converted.source.label += " as FP16";
  converted.engine = engine_of(options.run, Runtime::ort);
  return converted;
}

NamedTypes outputs_of(const Side& side) {
  if (side.dump) return types_in(*side.dump);
  NamedTypes types;
  for (const std::string& name : side.detector->source.output_names()) {
    if (side.detector->shapes.contains(name)) types.emplace_back(name, side.detector->shapes.at(name));
  }
  return types;
}

}  // namespace

Side open_source(const CompareOptions& options, Warnings& warnings) {
  Side side;
  if (open_file_of_results(side, options.source, true)) return side;
  side.detector = load_resized(options.source, options.preprocess.size, options.description, {}, warnings);
  side.label = side.detector->source.label;
  return side;
}

Side open_converted(const CompareOptions& options, const Side& source) {
  Side side;
  if (options.as_precision) {
    side.detector = as_fp16_model(*source.detector, options);
  } else if (open_file_of_results(side, options.converted, false)) {
    return side;
  } else if (!source.detector) {
    side.detector =
        load_detector(options.converted, options.preprocess.size, options.description, options.run, side.head_warnings);
  } else {
    const DescriptionOptions shared{.inputs = options.description.inputs};
    try {
      side.detector =
          load_detector(options.converted, source.detector->input.size, shared, options.run, side.head_warnings);
    } catch (const Error&) {
      // It may have a fixed size of its own.
      side.detector = load_detector(options.converted, std::nullopt, shared, options.run, side.head_warnings);
    }
  }
  side.label = side.detector->source.label;
  return side;
}

Preprocess inherited_preprocess(const DetectorModel& converted, const Side& source) {
  const PreprocessOptions own = stored_description(converted.source).preprocess;
  const PreprocessOptions copied = stored_description(source.detector->source).preprocess;
  const bool says_otherwise =
      !own.std.empty() && std::tie(own.mean, own.std, own.bgr) != std::tie(copied.mean, copied.std, copied.bgr);
  if (!converted.input.takes_pixels()) return source.preprocess;
  if (says_otherwise) return known_preprocess(converted, {.fit = source.preprocess.fit}).choice.preprocess;
  if (converted.input.format.takes_bytes() != source.detector->input.format.takes_bytes())
    return known_preprocess(converted, {.bgr = source.preprocess.bgr, .fit = source.preprocess.fit}).choice.preprocess;
  Preprocess preprocess = source.preprocess;
  preprocess.size = converted.input.size;
  return preprocess;
}

std::map<std::string, std::string> pair_outputs(const Side& side, const DetectorModel& model, const Names& tensors) {
  NamedTypes offered = outputs_of(side);
  // Quantized outputs need their own scale, which only the side's own head knows.
  if (side.detector && side.detector->head && &*side.detector != &model) {
    std::erase_if(offered, [](const auto& offer) { return size_of(offer.second.dtype) == 1; });
  }
  return pair_by_name_or_shape(tensors, model.shapes, offered);
}

NamedTypes types_in(const Dump& dump) {
  NamedTypes types;
  for (const auto& [name, tensor] : dump.runs.front()) types.push_back({name, {tensor.dtype(), tensor.shape()}});
  return types;
}

void fit_dump_to(Dump& dump, const DetectorModel& model) {
  for (const std::string& output : model.source.output_names()) {
    const Shape& shape = model.shapes.at(output).shape;
    for (const auto& [name, tensor] : dump.runs.front()) {
      const Shape& whole = tensor.shape();
      const std::int64_t size = std::max<std::int64_t>(1, element_count(shape));
      if (whole == shape) return;
      const bool ends_alike = shape.size() > 1 && whole.size() >= shape.size() &&
                              std::equal(shape.rbegin(), shape.rend() - 1, whole.rbegin());
      if (ends_alike && tensor.size() > size && tensor.size() % size == 0)
        return split_runs(dump, tensor.size() / size);
    }
  }
}

OutputReader::OutputReader(const Side& side, const DetectorModel& model, const Names& tensors)
    : side_(side), model_(model), pairs_(pair_outputs(side, model, tensors)) {
  for (const std::string& name : tensors) {
    if (pairs_.contains(name)) continue;
    Names offered;
    for (const auto& [other, type] : outputs_of(side)) offered.push_back(fmt::format("'{}' {}", other, type.shape));
    fail("{}: nothing in it stands for '{}' {} of {}. It has {}", side.label, name, model.shapes.at(name).shape,
         model.source.label, first_few(offered));
  }
  if (side.detector)
    session_.emplace(for_accuracy(side.detector->source, side.detector->engine),
                     SessionOptions{.engine = side.detector->engine});
  if (side.detector && !model.head) values_.emplace(side.detector->source);
}

Tensors OutputReader::read(std::size_t batch, std::span<const NumberedImage> images) const {
  Tensors outputs = session_ ? session_->run(side_.detector->input.feed(images, side_.preprocess))
                             : Tensors(side_.dump->runs[batch].begin(), side_.dump->runs[batch].end());
  if (values_) outputs = values_->of(std::move(outputs));
  Tensors renamed;
  for (const auto& [name, own_name] : pairs_) {
    const Tensor& tensor = outputs.at(own_name);
    const Shape& shape = model_.shapes.at(name).shape;
    renamed[name] = tensor.size() == element_count(shape) ? tensor.reshaped(shape) : tensor;
  }
  return renamed;
}

}  // namespace detquant
