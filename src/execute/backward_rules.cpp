// Exact but for three cases: resizing and average pooling are taken back by interpolation, the slopes of most
// activations are differences, and an unknown operator that keeps its input's shape counts as the identity.
#include "execute/backward_rules.hpp"

#include <numeric>

#include "graph/operators.hpp"
#include "graph/permute.hpp"

namespace detquant {
namespace {

class Rule {
 public:
  Rule(Builder& builder, const Graph& graph, const Shapes& shapes, const Node& node, std::size_t input,
       std::size_t output, std::string gradient)
      : builder_(builder),
        graph_(graph),
        shapes_(shapes),
        node_(node),
        side_(input),
        x_(node.inputs[input]),
        y_(node.outputs[output]),
        gradient_(std::move(gradient)),
        before_(shapes.at(x_).shape),
        after_(shapes.at(y_).shape) {}

  std::optional<std::string> apply() {
    if (node_.is("Concat")) return concat();
    if (node_.is_any({"Add", "Sub", "Mul", "Div", "Sum"})) return summed_to_input(arithmetic(), after_);
    if (node_.is("MatMul")) return matmul();
    const bool convolves = node_.is("Conv") && after_.size() == 4;
    if (convolves && side_ == 1) return conv_filters();
    if (side_ != 0) return std::nullopt;
    if (convolves) return conv();
    if (node_.is("ConvTranspose")) return transposed_conv();
    if (node_.is("Gemm") && node_.integer("transA", 0) == 0)
      return builder_.add("Gemm", {gradient_, node_.inputs[1]}, {{"transB", 1 - node_.integer("transB", 0)}});
    if (node_.is_any({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) return builder_.reshape(gradient_, before_);
    if (node_.is("Transpose") && node_.attributes.contains("perm")) return transpose();
    if (const auto spread = node_.is_any({"Split", "Slice"}) ? padded() : std::nullopt) return spread;
    if (rearranges(node_) || node_.is_any({"Pad", "TopK", "MaxPool"})) return scattered();
    if (node_.is_any({"Resize", "AveragePool", "GlobalAveragePool", "ReduceMean"}) && before_.size() == after_.size())
      return interpolated();
    if (node_.is("Sigmoid")) return times(gradient_, builder_.add("Sub", {y_, times(y_, y_)}));
    if (node_.is("Relu")) return times(gradient_, builder_.add("Sign", {y_}));
    if (node_.is("Softmax")) return softmax();
    if (node_.is("ReduceMax")) return to_largest();
    if (before_ != after_) return std::nullopt;
    if (node_.is("Pow")) return power();
    if (node_.is_any({"LeakyRelu", "PRelu", "Clip", "HardSigmoid", "Tanh", "Exp", "Softplus", "Erf", "Elu", "Neg",
                      "Abs", "Mish", "Gelu", "BatchNormalization"}))
      return by_difference();
    return gradient_;
  }

 private:
  std::string times(const std::string& one, const std::string& other) { return builder_.add("Mul", {one, other}); }

  std::string to_largest() {
    const Tensor* listed = graph_.constant_input(node_, 1);
    const Ints axes = listed ? listed->integers() : node_.attribute("axes", Ints{});
    Shape kept = axes.empty() ? Shape(before_.size(), 1) : before_;
    for (const std::int64_t axis : axes) kept[axis < 0 ? axis + kept.size() : axis] = 1;
    const std::string is_largest = builder_.add("Equal", {x_, builder_.reshape(y_, kept)});
    return times(builder_.cast(is_largest, DType::float32), builder_.reshape(gradient_, kept));
  }

  std::string summed_to_input(const std::string& gradient, const Shape& shape) {
    if (shape == before_) return gradient;
    Ints axes;
    const std::size_t added = shape.size() - before_.size();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (axis < added || before_[axis - added] != shape[axis]) axes.push_back(static_cast<std::int64_t>(axis));
    }
    return builder_.reshape(builder_.add("ReduceSum", {gradient, builder_.integers(axes)}), before_);
  }

  std::string arithmetic() {
    if (node_.is("Mul")) return times(gradient_, node_.inputs[1 - side_]);
    std::string result = node_.is("Div") ? builder_.add("Div", {gradient_, node_.inputs[1]}) : gradient_;
    if (node_.is("Div") && side_ == 1) result = times(result, y_);
    return node_.is_any({"Sub", "Div"}) && side_ == 1 ? builder_.add("Neg", {result}) : result;
  }

  std::optional<std::string> matmul() {
    const std::string& other = node_.inputs[1 - side_];
    Ints order(shapes_.at(other).shape.size());
    if (before_.size() < 2) return std::nullopt;
    if (order.size() < 2) {
      Shape column = before_;
      column.back() = 1;
      return side_ == 0 ? std::optional(times(builder_.reshape(gradient_, column), other)) : std::nullopt;
    }
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[order.size() - 2], order.back());
    const std::string turned = builder_.transpose(other, order);
    Shape shape = after_;
    std::copy(before_.end() - 2, before_.end(), shape.end() - 2);
    return summed_to_input(builder_.add("MatMul", side_ == 0 ? Names{gradient_, turned} : Names{turned, gradient_}),
                           shape);
  }

  std::string concat() {
    const std::int64_t axis = node_.axis(0, after_.size());
    std::int64_t begin = 0;
    for (std::size_t earlier = 0; earlier < side_; ++earlier) begin += shapes_.at(node_.inputs[earlier]).shape[axis];
    return builder_.slice(gradient_, axis, begin, begin + before_[axis]);
  }

  std::string transpose() { return builder_.transpose(gradient_, places_of(node_.attribute("perm", Ints{}))); }

  /// For one unbroken part along one axis, which is far faster to pad than to scatter.
  std::optional<std::string> padded() {
    const std::size_t axis = std::ranges::mismatch(before_, after_).in1 - before_.begin();
    if (axis == before_.size()) return std::nullopt;
    std::int64_t begin = 0;
    if (node_.is("Split")) {
      for (auto earlier = node_.outputs.begin(); *earlier != y_; ++earlier) begin += shapes_.at(*earlier).shape[axis];
    } else {
      const float start = graph_.scalar_input(node_, 1).value_or(-1);
      if (start < 0 || (node_.has_input(4) && graph_.scalar_input(node_, 4) != 1.F)) return std::nullopt;
      begin = static_cast<std::int64_t>(start);
    }
    Ints pads(2 * before_.size());
    pads[axis] = begin;
    pads[before_.size() + axis] = before_[axis] - after_[axis] - begin;
    return builder_.add("Pad", {gradient_, builder_.integers(pads)});
  }

  /// Runs the node on its elements' numbers to learn where each came from. Number 0 collects what padding added.
  std::string scattered() {
    const std::int64_t count = element_count(before_);
    const std::string one = builder_.constant(Tensor::scalar<std::int64_t>(1));
    const std::string numbers =
        builder_.reshape(builder_.add("Range", {one, builder_.constant(Tensor::scalar(count + 1)), one}), before_);
    Node copy = node_;
    copy.name.clear();
    if (node_.is("MaxPool")) copy.outputs.resize(2);
    for (std::string& output : copy.outputs) output = builder_.fresh("places");
    std::string places = copy.outputs[std::ranges::find(node_.outputs, y_) - node_.outputs.begin()];
    if (node_.is("MaxPool")) {
      places = builder_.add("Add", {copy.outputs[1], one});
    } else if (node_.is("TopK")) {
      places = builder_.add("GatherElements", {numbers, copy.outputs[1]}, {{"axis", node_.integer("axis", -1)}});
    } else {
      copy.inputs[0] = numbers;
      if (node_.is("Pad")) copy.inputs.resize(2);
    }
    builder_.add(std::move(copy));
    const std::string zeros = builder_.add("ConstantOfShape", {builder_.integers({count + 1})});
    const std::string sums =
        builder_.add("ScatterElements", {zeros, builder_.reshape(places, {-1}), builder_.reshape(gradient_, {-1})},
                     {{"reduction", "add"}});
    return builder_.reshape(builder_.slice(sums, 0, 1, count + 1), before_);
  }

  std::string interpolated() {
    const float gain = static_cast<float>(element_count(after_)) / static_cast<float>(element_count(before_));
    const bool planar = before_.size() == 4 && before_[0] == after_[0] && before_[1] == after_[1];
    const std::string resized = builder_.add("Resize", {gradient_, "", "", builder_.integers(before_)},
                                             {{"mode", planar && gain > 1 ? "linear" : "nearest"}});
    return times(resized, builder_.scalar(gain));
  }

  std::string softmax() {
    const std::string product = times(gradient_, y_);
    return builder_.add(
        "Sub",
        {product, times(y_, builder_.add("ReduceSum", {product, builder_.integers({node_.integer("axis", -1)})}))});
  }

  std::string power() {
    const std::string away_from_zero = builder_.add("Add", {x_, builder_.scalar(1e-12F)});
    return times(times(gradient_, builder_.scalar(graph_.scalar_input(node_, 1).value_or(1))),
                 builder_.add("Div", {y_, away_from_zero}));
  }

  std::string by_difference() {
    constexpr float step = 1.F / 128;
    Names inputs = node_.inputs;
    inputs[0] = builder_.add("Add", {x_, builder_.scalar(step)});
    const std::string rise = builder_.add("Sub", {builder_.add(node_.op, inputs, node_.attributes), y_});
    return times(times(gradient_, rise), builder_.scalar(1 / step));
  }

  std::string conv() {
    const ConvGeometry geometry = conv_geometry(node_, shapes_);
    const bool strided = geometry.stride != ConvGeometry::Pair{1, 1};
    Ints pads(4);
    Ints unread(2);
    bool overhangs = false;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::int64_t span = (geometry.kernel[axis] - 1) * geometry.dilation[axis];
      const std::int64_t past_end =
          (after_[2 + axis] - 1) * geometry.stride[axis] + span + 1 - geometry.pad_before[axis] - before_[2 + axis];
      pads[axis] = geometry.pad_before[axis];
      pads[2 + axis] = std::max<std::int64_t>(past_end, 0);
      unread[axis] = std::max<std::int64_t>(-past_end, 0);
      overhangs = overhangs || std::max(pads[axis], pads[2 + axis]) > span;
    }
    Attributes attributes{{"group", geometry.groups},
                          {"dilations", Ints(geometry.dilation.begin(), geometry.dilation.end())}};
    if (strided || overhangs || !is_plain_conv(graph_, node_)) {
      attributes.insert({{"strides", Ints(geometry.stride.begin(), geometry.stride.end())},
                         {"pads", pads},
                         {"output_padding", unread}});
      return builder_.add("ConvTranspose", {gradient_, node_.inputs[1]}, attributes);
    }
    // A convolution with the filters turned round is the same, and its kernels are faster.
    for (std::size_t side = 0; side < 4; ++side)
      pads[side] = (geometry.kernel[side % 2] - 1) * geometry.dilation[side % 2] - pads[side];
    attributes["pads"] = pads;
    return builder_.add("Conv", {gradient_, builder_.constant(turned_filters(geometry))}, attributes);
  }

  /// For filters that vary, as in a tracker's correlation: the input convolved with the gradient, with the batch and
  /// each group's channels changing places.
  std::string conv_filters() {
    const ConvGeometry geometry = conv_geometry(node_, shapes_);
    const Shape& input = shapes_.at(node_.inputs[0]).shape;
    const std::string grouped =
        builder_.reshape(node_.inputs[0], {input[0], geometry.groups, geometry.group_channels, input[2], input[3]});
    const std::string maps =
        builder_.reshape(builder_.transpose(grouped, {2, 1, 0, 3, 4}),
                         {geometry.group_channels, geometry.groups * input[0], input[2], input[3]});
    Ints pads(4);
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::int64_t reach =
          (after_[2 + axis] - 1) * geometry.stride[axis] + (geometry.kernel[axis] - 1) * geometry.dilation[axis] + 1;
      pads[axis] = geometry.pad_before[axis];
      pads[2 + axis] = std::max<std::int64_t>(0, reach - input[2 + axis] - pads[axis]);
    }
    const std::string sums = builder_.add("Conv", {maps, builder_.transpose(gradient_, {1, 0, 2, 3})},
                                          {{"group", geometry.groups},
                                           {"pads", pads},
                                           {"strides", Ints(geometry.dilation.begin(), geometry.dilation.end())},
                                           {"dilations", Ints(geometry.stride.begin(), geometry.stride.end())}});
    return builder_.transpose(builder_.slice(builder_.slice(sums, 2, 0, before_[2]), 3, 0, before_[3]), {1, 0, 2, 3});
  }

  Tensor turned_filters(const ConvGeometry& geometry) const {
    const auto weights = graph_.constants.at(node_.inputs[1]).values<float>();
    Tensor turned(DType::float32, {before_[1], geometry.group_filters(), geometry.kernel[0], geometry.kernel[1]});
    const auto values = turned.writable<float>();
    for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
      for (std::int64_t within = 0; within < geometry.group_channels; ++within) {
        const std::int64_t channel = filter / geometry.group_filters() * geometry.group_channels + within;
        const float* taps = &weights[(filter * geometry.group_channels + within) * geometry.taps()];
        std::reverse_copy(
            taps, taps + geometry.taps(),
            &values[(channel * geometry.group_filters() + filter % geometry.group_filters()) * geometry.taps()]);
      }
    }
    return turned;
  }

  std::string transposed_conv() {
    Attributes attributes = node_.attributes;
    attributes.erase("output_padding");
    attributes.erase("output_shape");
    return builder_.add("Conv", {gradient_, node_.inputs[1]}, attributes);
  }

  Builder& builder_;
  const Graph& graph_;
  const Shapes& shapes_;
  const Node& node_;
  std::size_t side_;
  const std::string& x_;
  const std::string& y_;
  std::string gradient_;
  const Shape& before_;
  const Shape& after_;
};

}  // namespace

std::optional<std::string> pull_back(Builder& builder, const Graph& graph, const Shapes& shapes, const Node& node,
                                     std::size_t input, std::size_t output, const std::string& gradient) {
  return Rule(builder, graph, shapes, node, input, output, gradient).apply();
}

}  // namespace detquant
