#include "runtime/openvino.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "formats/onnx/onnx.hpp"
#include "runtime/backend.hpp"
#include "runtime/openvino_api.hpp"
#include "runtime/pool.hpp"

namespace detquant {
namespace {

/// The values of `ov_element_type_e`.
const std::map<DType, int> openvino_types{{DType::boolean, 1}, {DType::float16, 3}, {DType::float32, 4},
                                          {DType::float64, 5}, {DType::int8, 7},    {DType::int16, 8},
                                          {DType::int32, 9},   {DType::int64, 10},  {DType::uint8, 16}};

/// Its C interface takes them as arguments, whose number is fixed when we are compiled.
constexpr std::size_t most_properties = 12;

class OpenVinoBackend : public Backend {
 public:
  using Owned = std::shared_ptr<void>;

  OpenVinoBackend(const Graph& graph, int threads, ProviderOptions properties)
      : inputs_(graph.input_names()),
        outputs_(graph.output_names()),
        label_(graph.label),
        properties_(std::move(properties)) {
    // Its own choice of precision depends on the CPU, and so would every figure.
    properties_.insert({{"INFERENCE_NUM_THREADS", std::to_string(threads)},
                        {openvino_precision, "f32"},
                        {"ENABLE_CPU_PINNING", "NO"}});
    if (properties_.size() > most_properties) fail("OpenVINO takes at most {} properties here", most_properties);
    const std::string bytes = write_onnx(graph);
    OpenVino::Object model = nullptr;
    check(ov_.read_model(ov_.core, bytes.data(), bytes.size(), nullptr, &model));
    model_ = {model, ov_.free_model};
  }

  Tensors run(const Tensors& values) const override {
    return requests_.use([&] { return new_request(); }, [&](const Owned& request) { return infer(request, values); });
  }

  /// Each has a compiled model of its own, since the requests of one take turns.
  Owned new_request() const {
    OpenVino::Object compiled = nullptr;
    std::array<const char*, 2 * most_properties> words{};
    for (auto* word = words.begin(); const auto& [key, value] : properties_) {
      *word++ = key.c_str();
      *word++ = value.c_str();
    }
    const auto compile = [&](auto... all) {
      return ov_.compile(ov_.core, model_.get(), "CPU", 2 * properties_.size(), &compiled, all...);
    };
    check(std::apply(compile, words));
    const Owned owner(compiled, ov_.free_compiled);
    OpenVino::Object request = nullptr;
    check(ov_.create_request(compiled, &request));
    return {request, ov_.free_request};
  }

  Tensors infer(const Owned& request, const Tensors& values) const {
    for (std::size_t index = 0; index < inputs_.size(); ++index)
      check(ov_.set_input(request.get(), index, wrap(input_value(values, inputs_[index], label_)).get()));
    check(ov_.infer(request.get()));
    Tensors results;
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      OpenVino::Object tensor = nullptr;
      check(ov_.get_output(request.get(), index, &tensor));
      if (auto copy = copy_of({tensor, ov_.free_tensor})) results.emplace(outputs_[index], std::move(*copy));
    }
    return results;
  }

  void check(int status) const {
    if (status == 0) return;
    const char* reason = ov_.last_error();
    std::string message = reason ? reason : "it gives no reason";
    std::ranges::replace(message, '\n', ' ');
    fail("{}: OpenVINO cannot run it: {}", label_, message.substr(0, message.find_last_not_of(' ') + 1));
  }

 private:
  Owned wrap(const Tensor& tensor) const {
    if (!openvino_types.contains(tensor.dtype()))
      fail("{}: we cannot give OpenVINO an input of {}", label_, name_of(tensor.dtype()));
    Shape shape = tensor.shape();
    OpenVino::Object wrapped = nullptr;
    check(ov_.wrap_tensor(openvino_types.at(tensor.dtype()), {std::ssize(shape), shape.data()}, tensor.bytes().data(),
                          &wrapped));
    return {wrapped, ov_.free_tensor};
  }

  std::optional<Tensor> copy_of(const Owned& tensor) const {
    int type = 0;
    check(ov_.tensor_type(tensor.get(), &type));
    const auto known = std::ranges::find_if(openvino_types, [&](const auto& pair) { return pair.second == type; });
    if (known == openvino_types.end()) return std::nullopt;
    OpenVino::Dimensions dimensions{};
    check(ov_.tensor_shape(tensor.get(), &dimensions));
    Tensor copy(known->first, Shape(dimensions.sizes, dimensions.sizes + dimensions.rank));
    ov_.free_shape(&dimensions);
    if (copy.size() == 0) return copy;
    void* data = nullptr;
    check(ov_.tensor_data(tensor.get(), &data));
    std::memcpy(copy.writable_bytes().data(), data, copy.bytes().size());
    return copy;
  }

  const OpenVino& ov_ = openvino();
  Names inputs_;
  Names outputs_;
  std::string label_;
  ProviderOptions properties_;
  Owned model_;
  Pool<Owned> requests_;
};

}  // namespace

std::shared_ptr<const Backend> load_into_openvino(const Graph& graph, const SessionOptions& options) {
  return std::make_shared<OpenVinoBackend>(graph, options.threads, options.engine.options);
}

bool openvino_prefers_bf16() {
  char* value = nullptr;
  if (openvino().get_property(openvino().core, "CPU", openvino_precision, &value) != 0) return false;
  const bool is_bf16 = std::string_view(value) == "bf16";
  openvino().free_text(value);
  return is_bf16;
}

std::vector<OpenVinoNode> profile_on_openvino(const Graph& graph, const Tensors& inputs, int threads, int rounds) {
  const OpenVinoBackend backend(graph, threads, {{"PERF_COUNT", "YES"}});
  const OpenVinoBackend::Owned request = backend.new_request();
  for (int round = 0; round < rounds; ++round) backend.infer(request, inputs);
  OpenVino::Profile profile{};
  backend.check(openvino().get_profile(request.get(), &profile));
  std::vector<OpenVinoNode> nodes;
  for (const OpenVino::NodeProfile& node : std::span(profile.nodes, profile.count)) {
    if (node.status != OpenVino::NodeProfile::executed) continue;
    const std::string kernel = node.kernel;
    const bool integer = std::ranges::any_of(std::array{"_i8", "_u8", "_I8", "_U8"},
                                             [&](const char* type) { return kernel.ends_with(type); });
    nodes.push_back({node.name, node.op, kernel, static_cast<double>(node.microseconds) / 1000, integer});
  }
  openvino().free_profile(&profile);
  return nodes;
}

}  // namespace detquant
