#include <cstdlib>
#include <cstring>

#include "formats/tflite/layout.hpp"
#include "formats/tflite/model.hpp"
#include "formats/tflite/tflite.hpp"
#include "runtime/backend.hpp"
#include "runtime/captured_errors.hpp"
#include "runtime/litert_api.hpp"
#include "runtime/pool.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// XNNPACK may read this far past the end of a tensor.
constexpr std::size_t spare_bytes = 128;

/// A TFLite file, compiled for one thread at a time. Its inputs and outputs are in the file's order.
class CompiledFile {
 public:
  CompiledFile(std::shared_ptr<const std::string> bytes, int threads, std::string label)
      : bytes_(std::move(bytes)), label_(std::move(label)) {
    LiteRt::Object made = nullptr;
    check_quietly([&] { return api_.read_model(api_.environment, bytes_->data(), bytes_->size(), &made); });
    model_ = {made, api_.free_model};
    check(api_.create_options(&made));
    options_ = {made, api_.free_options};
    check(api_.set_accelerators(options_.get(), LiteRt::cpu));
    check(api_.create_extra_options("xnnpack", strdup(fmt::format("num_threads = {}\n", threads).c_str()), std::free,
                                    &made));
    check(api_.add_extra_options(options_.get(), made));
    check_quietly([&] { return api_.compile(api_.environment, model_.get(), options_.get(), &made); });
    compiled_ = {made, api_.free_compiled};
    bind_edges(tflite::parse(*bytes_, label_));
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const {
    for (const Edge& edge : inputs_) {
      const Tensor& given = inputs.at(edge.place);
      const Tensor input =
          edge.dtype == DType::float32 && given.dtype() != edge.dtype ? Tensor(given.shape(), given.floats()) : given;
      if (input.dtype() != edge.dtype || input.size() != element_count(edge.shape))
        fail("{}: LiteRT runs it only on inputs of one type and size", label_);
      std::memcpy(edge.data, input.bytes().data(), input.bytes().size());
    }
    std::vector<LiteRt::Object> buffers;
    for (const auto* edges : {&inputs_, &outputs_}) {
      for (const Edge& edge : *edges) buffers.push_back(edge.buffer.get());
    }
    check(api_.run(compiled_.get(), 0, inputs_.size(), buffers.data(), outputs_.size(), &buffers[inputs_.size()]));
    std::vector<Tensor> outputs(outputs_.size());
    for (const Edge& edge : outputs_) {
      Tensor& output = outputs.at(edge.place) = Tensor(edge.dtype, edge.shape);
      std::memcpy(output.writable_bytes().data(), edge.data, output.bytes().size());
    }
    return outputs;
  }

 private:
  struct Edge {
    std::size_t place = 0;  ///< Among the file's inputs or outputs. A signature has an order of its own.
    DType dtype = DType::undefined;
    Shape shape;
    std::shared_ptr<void> buffer;
    void* data = nullptr;
  };

  void check(int status, const std::string& reason = {}) const {
    if (status != 0)
      fail("{}: LiteRT cannot run it: {}", label_, reason.empty() ? fmt::format("status {}", status) : reason);
  }

  void check_quietly(const std::function<int()>& call) const {
    int status = 0;
    const std::string errors = capture_tflite_errors([&] { status = call(); });
    check(status, errors);
  }

  Edge edge_for(LiteRt::Object tensor, const tflite::Model& file, const std::vector<int>& edges,
                const LiteRt::Layout* layout) const {
    std::uint32_t index = 0;
    LiteRt::TensorType type{};
    check(api_.tensor_index(tensor, &index));
    check(api_.tensor_type(tensor, &type));
    if (layout) type.layout = *layout;
    for (std::int32_t& size : type.layout.sizes) size = std::abs(size);  // A dynamic batch is -1.
    const auto place = std::ranges::find(edges, static_cast<int>(index));
    if (place == edges.end()) fail("{}: its first signature is not that of its main graph", label_);
    Edge edge{static_cast<std::size_t>(place - edges.begin()),
              file.arrays[index].dtype,
              {type.layout.sizes.begin(), type.layout.sizes.begin() + type.layout.rank}};
    const std::size_t bytes = element_count(edge.shape) * size_of(edge.dtype) + spare_bytes;
    LiteRt::Object buffer = nullptr;
    check(api_.create_buffer(api_.environment, LiteRt::host_memory, &type, bytes, &buffer));
    edge.buffer = {buffer, api_.free_buffer};
    // Host memory stays where it is, locked or not.
    check(api_.lock(buffer, &edge.data, LiteRt::read_and_write));
    std::memset(edge.data, 0, bytes);
    check(api_.unlock(buffer));
    return edge;
  }

  void bind_edges(const tflite::Model& file) {
    LiteRt::Object signature = nullptr;
    LiteRt::Object tensor = nullptr;
    check(api_.get_signature(model_.get(), 0, &signature));
    for (std::size_t index = 0; index < file.inputs.size(); ++index) {
      check(api_.get_input(signature, index, &tensor));
      inputs_.push_back(edge_for(tensor, file, file.inputs, nullptr));
    }
    // A custom operator's outputs get their shapes only as it is prepared.
    std::vector<LiteRt::Layout> layouts(file.outputs.size());
    check_quietly([&] { return api_.output_layouts(compiled_.get(), 0, layouts.size(), layouts.data(), true); });
    for (std::size_t index = 0; index < layouts.size(); ++index) {
      check(api_.get_output(signature, index, &tensor));
      outputs_.push_back(edge_for(tensor, file, file.outputs, &layouts[index]));
    }
  }

  const LiteRt& api_ = litert();
  std::shared_ptr<const std::string> bytes_;
  std::string label_;
  std::vector<Edge> inputs_;
  std::vector<Edge> outputs_;
  std::shared_ptr<void> model_;
  std::shared_ptr<void> options_;
  std::shared_ptr<void> compiled_;
};

class LiteRtBackend : public Backend {
 public:
  LiteRtBackend(Graph graph, const SessionOptions& options)
      : graph_(std::move(graph)),
        links_(graph_),
        threads_(options.threads),
        is_converted_(!options.engine.file),
        file_(options.engine.file) {
    litert();
  }

  Tensors run(const Tensors& values) const override {
    Tensors named;
    std::vector<Tensor> inputs;
    for (const Value& input : graph_.inputs) {
      const Tensor& value = named[input.name] = input_value(values, input.name, graph_.label);
      inputs.push_back(is_converted_ && is_channels_first_image(links_, input.name, value.shape())
                           ? permuted(value, tflite::channels_last)
                           : value);
    }
    // A file has fixed sizes, so the conversion waits for the first inputs.
    const auto compile = [&] {
      Warnings ignored;
      if (!file_) file_ = std::make_shared<const std::string>(trace_to_tflite(graph_, named, ignored));
      return CompiledFile(file_, threads_, graph_.label);
    };
    const std::vector<Tensor> outputs = files_.use(compile, [&](const CompiledFile& file) { return file.run(inputs); });
    Tensors results;
    for (std::size_t index = 0; index < outputs.size(); ++index)
      results[graph_.outputs.at(index).name] = outputs[index];
    return results;
  }

 private:
  Graph graph_;
  Links links_;
  int threads_;
  bool is_converted_;
  mutable std::shared_ptr<const std::string> file_;  ///< Guarded by the pool, which makes one instance at a time.
  Pool<CompiledFile> files_;
};

}  // namespace

std::shared_ptr<const Backend> load_into_litert(const Graph& graph, const SessionOptions& options) {
  return std::make_shared<LiteRtBackend>(graph, options);
}

}  // namespace detquant
