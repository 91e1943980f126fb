#include "export/script/decode.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "data/text.hpp"
#include "export/script/constants.hpp"

namespace detquant {
namespace {

constexpr std::size_t longest_inline = 60;  ///< Half a line. Longer expressions get a variable.

std::string python_grid(const Grid& grid) {
  Names levels;
  for (const auto& [cells, stride, anchors] : grid.levels)
    levels.push_back(fmt::format("({}, {}, {}, {})", cells.width, cells.height, stride, anchors));
  return fmt::format("grid([{}], {})", fmt::join(levels, ", "), grid.anchors_first ? "True" : "False");
}

/// An index on one axis, such as `:, :, 0:2` or `..., 4:`.
std::string python_index(std::int64_t axis, const std::string& index) {
  Names parts(axis < 0 ? -axis : axis + 1, ":");
  (axis < 0 ? parts.front() : parts.back()) = index;
  return fmt::format("[{}{}]", axis < 0 ? "..., " : "", fmt::join(parts, ", "));
}

class Translator {
 public:
  explicit Translator(const DecodeGraph& decode)
      : graph_(decode.graph), grids_(decode.grids), extras_(decode.extras), links_(decode.graph) {
    for (const Value& input : graph_.inputs) terms_[input.name] = fmt::format("outputs[{}]", python_text(input.name));
  }

  std::string translate() {
    for (const Node& node : graph_.nodes) {
      const std::string value = term_of(node);
      const Node* reader = links_.sole_reader(node.output());
      const bool used_once =
          reader && !reader->is_any({"Reshape", "Flatten"}) && std::ranges::count(reader->inputs, node.output()) == 1;
      if (node.is("Split")) {
        const std::string parts = assign(value);
        for (std::size_t index = 0; index < node.outputs.size(); ++index)
          terms_[node.outputs[index]] = fmt::format("{}[{}]", parts, index);
      } else {
        terms_[node.output()] = used_once && value.size() <= longest_inline ? value : assign(value);
      }
    }
    Names results{terms_.at(graph_.outputs[0].name), terms_.at(graph_.outputs[1].name)};
    Names extras;
    for (const auto& [kind, name] : extras_)
      extras.push_back(fmt::format("{}: {}", python_text(name_of(kind)), terms_.at(name)));
    if (!extras.empty()) results.push_back(fmt::format("{{{}}}", fmt::join(extras, ", ")));
    return lines_ + fmt::format("    return {}\n", fmt::join(results, ", "));
  }

 private:
  [[noreturn]] void refuse(const Node& node) const {
    fail("{}: we cannot write the {} of its decode in Python. Run `detquant export` on it first", graph_.label,
         node.op);
  }

  std::string assign(const std::string& value) {
    std::string name = fmt::format("t{}", ++variables_);
    lines_ += fmt::format("    {} = {}\n", name, value);
    return name;
  }

  std::string term(const std::string& tensor) {
    if (terms_.contains(tensor)) return terms_.at(tensor);
    const bool is_grid = grids_.contains(tensor);
    const std::string value = is_grid ? python_grid(grids_.at(tensor)) : python_constant(graph_.constants.at(tensor));
    return terms_[tensor] = is_grid || value.size() > longest_inline ? assign(value) : value;
  }

  Ints integers(const Node& node, std::size_t index, const Ints& fallback = {}) const {
    if (!node.has_input(index)) return fallback;
    if (!graph_.constant_input(node, index)) refuse(node);
    return graph_.constant_input(node, index)->integers();
  }

  std::string term_of(const Node& node) {
    static const std::map<std::string, std::string> infix{{"Add", "+"},    {"Sub", "-"},         {"Mul", "*"},
                                                          {"Div", "/"},    {"Pow", "**"},        {"MatMul", "@"},
                                                          {"Equal", "=="}, {"LessOrEqual", "<="}};
    static const NameSet same_in_numpy{"Abs", "Cos", "Exp", "Log", "Reciprocal", "Round", "Sin", "Sqrt", "Tanh"};
    const std::string first = term(node.inputs.at(0));
    if (infix.contains(node.op)) return fmt::format("({} {} {})", first, infix.at(node.op), term(node.inputs[1]));
    if (same_in_numpy.contains(node.op)) return fmt::format("np.{}({})", lower_case(node.op), first);
    if (node.op == "Neg") return fmt::format("np.negative({})", first);
    if (node.op == "Sigmoid") return fmt::format("sigmoid({})", first);
    const auto cast = node.is("Cast") ? static_cast<DType>(node.integer("to", 0)) : DType::undefined;
    if (cast == DType::float32 || cast == DType::float16) return fmt::format("np.{}({})", name_of(cast), first);
    if (node.is("Softmax")) return fmt::format("softmax({}, {})", first, node.integer("axis", -1));
    if (node.is("Relu")) return fmt::format("{}.clip(0)", first);
    if (node.is("CumSum")) return fmt::format("{}.cumsum({})", first, integers(node, 1)[0]);
    if (node.is_any({"Min", "Max"}) && node.inputs.size() == 2)
      return fmt::format("np.{}imum({}, {})", node.is("Min") ? "min" : "max", first, term(node.inputs[1]));
    if (node.is("Clip")) {
      const auto bound = [&](std::size_t index) { return node.has_input(index) ? term(node.inputs[index]) : "None"; };
      return fmt::format("{}.clip({}, {})", first, bound(1), bound(2));
    }
    if (node.is_any({"ReduceSum", "ReduceMax"})) {
      const Ints axes = integers(node, 1, node.attribute("axes", Ints{}));
      if (axes.empty()) refuse(node);
      return fmt::format("{}.{}(({},), keepdims={})", first, node.is("ReduceSum") ? "sum" : "max",
                         fmt::join(axes, ", "), node.integer("keepdims", 1) != 0 ? "True" : "False");
    }
    if (node.is("ArgMax")) {
      return fmt::format("{}.argmax({}, keepdims={})", first, node.integer("axis", 0),
                         node.integer("keepdims", 1) != 0 ? "True" : "False");
    }
    // The mean of a distribution over bins.
    const Tensor* weights = node.is("Conv") && !node.has_input(2) ? graph_.constant_input(node, 1) : nullptr;
    if (weights && weights->size() == weights->shape()[1])
      return fmt::format("({} * {}).sum(1, keepdims=True)", first, term(node.inputs[1]));
    return rearranging(node, first);
  }

  std::string rearranging(const Node& node, std::string first) {
    const std::int64_t axis = node.integer("axis", 0);
    if (node.is("Identity")) return first;
    if (node.is("Transpose")) return fmt::format("{}.transpose({})", first, node.attribute("perm", Ints{}));
    if (node.is("Flatten"))
      return fmt::format("{0}.reshape(int(np.prod({0}.shape[:{1}])), -1)", first, node.integer("axis", 1));
    if (node.is("Unsqueeze")) return fmt::format("np.expand_dims({}, {})", first, integers(node, 1));
    if (node.is("Squeeze") && node.has_input(1))
      return fmt::format("{}.squeeze(({},))", first, fmt::join(integers(node, 1), ", "));
    if (node.is("Gather")) {
      const Ints places = integers(node, 1);
      const Shape& shape = graph_.constant_input(node, 1)->shape();
      if (shape.size() > 1) refuse(node);
      const std::string list =
          places.size() > longest_inline ? term(node.inputs[1]) + ".astype(int)" : fmt::format("{}", places);
      return first + python_index(axis, shape.empty() ? fmt::to_string(places[0]) : list);
    }
    if (node.is("Split")) {
      Ints cuts = integers(node, 1);
      if (cuts.empty()) return fmt::format("np.split({}, {}, {})", first, node.outputs.size(), axis);
      std::partial_sum(cuts.begin(), cuts.end(), cuts.begin());
      cuts.pop_back();
      return fmt::format("np.split({}, {}, {})", first, cuts, axis);
    }
    if (node.is("Slice")) {
      const Ints starts = integers(node, 1);
      Ints leading(starts.size());
      std::iota(leading.begin(), leading.end(), 0);
      for (std::size_t index = 0; index < starts.size(); ++index) {
        const std::int64_t step = integers(node, 4, Ints(starts.size(), 1))[index];
        first += python_index(
            integers(node, 3, leading)[index],
            fmt::format("{}:{}{}", starts[index], integers(node, 2)[index], step == 1 ? "" : fmt::format(":{}", step)));
      }
      return first;
    }
    Names parts;
    if (node.is("Concat")) {
      for (const std::string& input : node.inputs) parts.push_back(term(input));
      return fmt::format("np.concatenate([{}], {})", fmt::join(parts, ", "), axis);
    }
    if (!node.is("Reshape")) refuse(node);
    for (const std::int64_t size : integers(node, 1))
      parts.push_back(size == 0 ? fmt::format("{}.shape[{}]", first, parts.size()) : fmt::to_string(size));
    return fmt::format("{}.reshape({})", first, fmt::join(parts, ", "));
  }

  const Graph& graph_;
  const std::map<std::string, Grid>& grids_;
  const DecodedExtras& extras_;
  Links links_;
  std::map<std::string, std::string> terms_;
  std::string lines_;
  int variables_ = 0;
};

}  // namespace

// fmt's escapes are a subset of Python's.
std::string python_text(const std::string& text) { return fmt::format("{:?}", text); }

std::string python_decode(const DecodeGraph& decode) { return Translator(decode).translate(); }

}  // namespace detquant
