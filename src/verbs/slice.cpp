#include "verbs/slice.hpp"

#include "chain/cuts.hpp"
#include "chain/merge.hpp"
#include "chain/source.hpp"
#include "detector/postprocess/predictor.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/settle.hpp"
#include "diagnose/inspect/ports.hpp"
#include "export/integer/cut.hpp"
#include "formats/numpy.hpp"
#include "formats/onnx/onnx.hpp"
#include "passes/write_model.hpp"
#include "runtime/trace.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

constexpr const char* heads_word = "heads";  ///< In --from, --to and --at: the last learned layers' outputs.

/// A model, and the names that a user may give its tensors.
class Slicing {
 public:
  Slicing(const SliceOptions& options, Warnings& warnings)
      : options_(options), warnings_(warnings), graph_(read_source(options.model, {.size = options.size}, warnings)) {
    if (options.size) declare_size(graph_, opened().input);
    const bool is_taken =
        Links(graph_).producer(heads_word) || std::ranges::count(graph_.nodes, heads_word, &Node::name) > 0;
    for (const Names* names : {&options.from, &options.to, &options.at}) {
      if (!is_taken && heads_.empty() && std::ranges::count(*names, heads_word) > 0) find_heads();
    }
  }

  Graph between() {
    const Cuttable model = cuttable();
    Graph part = cut_between(model, resolve(model, options_.from), resolve(model, options_.to), warnings_);
    describe_part(part, part.output_names() == graph_.output_names());
    if (decode_ && part.output_names() == heads_) record_decode(part, *decode_);
    return part;
  }

  Chain chain() {
    const Cuttable model = cuttable();
    Chain cut = cut_at(model, resolve(model, options_.at));
    for (Part& part : cut.parts) describe_part(part.graph, &part == &cut.parts.back());
    return cut;
  }

 private:
  DetectorModel opened() const {
    Warnings of_running;
    return open_model(graph_, options_.size, options_.description, of_running);
  }

  Cuttable cuttable() const {
    return {graph_, [this] {
              const DetectorModel model = opened();
              return trace_shapes(model.source, model.input.blank());
            }};
  }

  Names resolve(const Cuttable& model, const Names& given) const {
    Names names;
    for (const std::string& name : given)
      std::ranges::copy(name == heads_word && !heads_.empty() ? heads_ : Names{name}, std::back_inserter(names));
    return model.resolve(names);
  }

  void find_heads() {
    DetectorModel detector = make_detector(graph_, options_.size, options_.description, warnings_);
    const PreprocessChoice known = settle(detector, {}, {}, Workers(), warnings_);
    freeze(detector);
    const std::vector<End> ends = separate_ends(detector, {});
    for (const End& end : ends) heads_.push_back(end.tensor);
    if (heads_.empty()) fail("{}: it has no learned layers, and so no heads", graph_.label);
    graph_ = with_tensors(graph_, heads_);
    if (!detector.head || heads_ == graph_.output_names() || !options_.from.empty()) return;
    finish_record(decode_.emplace(cut_off_decode(detector, dense_reading(detector), ends, heads_, false)).graph);
    detector.describe_in(graph_, known.source == "family" ? std::nullopt : std::optional(known.preprocess), false);
  }

  const SliceOptions& options_;
  Warnings& warnings_;
  Graph graph_;
  Names heads_;
  std::optional<RecordedDecode> decode_;
};

fs::path slice_output(const SliceOptions& options) {
  const bool as_chain = !options.at.empty();
  if (as_chain == (!options.from.empty() || !options.to.empty()))
    fail("slice takes --from, --to or both for one part, or else --at for all parts");
  if (options.output.empty() && options.model.bytes && as_chain) fail("the parts of a model in memory need an output");
  if (options.output.empty() && options.model.bytes) return {};
  if (options.output.empty()) return options.model.path.stem() += as_chain ? ".chain.yaml" : ".slice.onnx";
  const bool names_model = names_tflite(options.output) || extension_of(options.output) == ".onnx";
  if (as_chain ? !names_chain(options.output) : !names_model)
    fail("{}: the output's name must end in {}", options.output.string(), as_chain ? ".yaml" : ".onnx or .tflite");
  return options.output;
}

/// Each sample's tensors for the part's inputs, as a folder of arrays for each.
GivenInputs features_for(const Graph& part, const QuantizeOptions& options, const fs::path& scratch,
                         Warnings& warnings) {
  const Workers workers(options.run);
  Warnings said_already;
  const std::optional<Size> size = options.preprocess.size;
  DetectorModel whole =
      make_detector(read_source(options.model, {.size = size}, said_already), size, options.description, warnings);
  const auto& sources = supply_inputs({&whole, 1}, options.description.inputs, options.images, options.preprocess);
  const ImageSet images =
      draw_images(find_images(sources, {.frames = options.limit}, warnings), options.limit, workers, warnings);
  const ImageSet tried(images.begin(), images.begin() + std::min(images.size(), most_trial_images));
  const Preprocess preprocess = settle(whole, options.preprocess, tried, workers, warnings).preprocess;
  GivenInputs given;
  Names tensors;
  for (const Value& input : part.inputs) {
    if (whole.input.is_constant(input.name)) {
      const std::vector<float> numbers = whole.input.extras.at(input.name).floats();
      given[input.name].constant.assign(numbers.begin(), numbers.end());
      continue;
    }
    const fs::path folder = scratch / std::to_string(tensors.size());
    fs::create_directory(folder);
    given[tensors.emplace_back(input.name)].data = {folder};
  }
  const Session front(slice(whole.source, whole.source.inputs, tensors));
  workers.for_each("Running", whole.input.batches(images), [&](std::size_t batch) {
    const Tensors values = front.run(whole.input.feed(whole.input.load_batch(images, batch), preprocess));
    for (std::size_t index = 0; index < tensors.size(); ++index)
      write_file(scratch / std::to_string(index) / fmt::format("{}.npy", batch), write_npy(values.at(tensors[index])));
  });
  return given;
}

// Each adds its files to the draft, and returns the graph that they read back as.

Graph draft_part(const Graph& part, const SliceOptions& options, const Job& job, Draft& draft, SliceResult& result) {
  Tensors blank;
  if (names_tflite(result.output))
    blank = find_image_input(part, options.size, options.description.inputs, result.warnings).blank();
  result.model = stamped(write_model(part, result.output, blank, result.warnings), job.stamp);
  Graph written = read_model({result.output, result.model});
  if (!result.output.empty()) draft.write(result.output, result.model);
  return written;
}

Graph draft_chain(Chain chain, const Job& job, Draft& draft, SliceResult& result) {
  for (Part& part : chain.parts) {
    part.file = part_file(result.output, part.name, false);
    part.bytes = std::make_shared<const std::string>(write_onnx(part.graph));
  }
  Graph merged = merge(chain, Joints::plain, result.warnings).graph;
  result.model = stamped(chain_yaml(chain), job.stamp);
  result.parts = describe_parts(chain);
  write_chain(chain, result.output, job, draft);
  return merged;
}

}  // namespace

SliceResult slice(const SliceOptions& options) {
  const Workers workers(options.run);
  SliceResult result{.output = slice_output(options)};
  Slicing slicing(options, result.warnings);
  const Job job = job_on(options.model, "slice", files_read(options.description), options.run);
  check_output(result.output, options.at.empty() ? model_extensions : yaml_extensions, job);
  Draft draft;
  const Graph written = options.at.empty() ? draft_part(slicing.between(), options, job, draft, result)
                                           : draft_chain(slicing.chain(), job, draft, result);
  result.inputs = describe_ports(written, written.inputs, nullptr);
  result.outputs = describe_ports(written, written.outputs, nullptr);
  draft.commit();
  return result;
}

QuantizeOptions options_for_part(const QuantizeOptions& options, const fs::path& scratch, Warnings& warnings) {
  SliceOptions cut{options.model, options.from, options.to, {}, {}, options.preprocess.size, options.description};
  const Graph part = Slicing(cut, warnings).between();
  QuantizeOptions of_part = options;
  of_part.model = {options.model.path.stem() += ".slice", write_onnx(part)};
  GivenInputs& given = of_part.description.inputs;
  const auto is_input = [&](const std::string& name) {
    return std::ranges::count(part.inputs, name, &Value::name) > 0;
  };
  const bool has_features = !options.from.empty() && given.contains(part.inputs.front().name);
  if (options.from.empty())
    std::erase_if(given, [&](const auto& entry) { return !is_input(entry.first) && !entry.second.constant.empty(); });
  if (options.from.empty() || has_features) return of_part;
  given = features_for(part, options, scratch, warnings);
  of_part.images.clear();
  of_part.preprocess = {};
  return of_part;
}

}  // namespace detquant
