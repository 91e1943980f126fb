#include "deploy/python_decode.hpp"

#include <fmt/ranges.h>

namespace detquant {
namespace {

/// Longer expressions get a line of their own.
constexpr std::size_t longest_inline = 60;

std::string python_grid(const Grid& grid) {
  Names levels;
  for (const auto& [cells, stride, anchors] : grid.levels)
    levels.push_back(fmt::format("({}, {}, {}, {})", cells.width, cells.height, stride, anchors));
  return fmt::format("grid([{}], {})", fmt::join(levels, ", "), grid.anchors_first ? "True" : "False");
}

std::string python_constant(const Tensor& tensor) {
  const std::vector<float> numbers = tensor.floats();
  if (tensor.shape().empty()) return fmt::to_string(numbers.front());
  bool counts = true;
  for (std::size_t index = 0; index < numbers.size(); ++index)
    counts = counts && numbers[index] == static_cast<float>(index);
  return counts ? fmt::format("np.arange({})", numbers.size()) : fmt::format("np.float32({})", numbers);
}

class Translator {
 public:
  explicit Translator(const DecodeGraph& decode) : graph_(decode.graph), links_(decode.graph) {
    for (const Value& input : graph_.inputs) terms_[input.name] = fmt::format("outputs[{}]", python_text(input.name));
    for (const auto& [name, tensor] : graph_.constants) {
      terms_[name] = decode.grids.contains(name) ? assign(python_grid(decode.grids.at(name))) : python_constant(tensor);
    }
  }

  std::string translate() {
    for (const Node& node : graph_.nodes) {
      const std::string term = term_of(node);
      const Node* reader = links_.sole_reader(node.output());
      const bool used_once = reader && !reader->is("Reshape") && std::ranges::count(reader->inputs, node.output()) == 1;
      terms_[node.output()] = used_once && term.size() <= longest_inline ? term : assign(term);
    }
    return lines_ +
           fmt::format("    return {}, {}\n", terms_.at(graph_.outputs[0].name), terms_.at(graph_.outputs[1].name));
  }

 private:
  std::string assign(const std::string& term) {
    std::string name = fmt::format("t{}", ++variables_);
    lines_ += fmt::format("    {} = {}\n", name, term);
    return name;
  }

  /// Decodes slice, gather and take a softmax along the last axis only.
  std::string term_of(const Node& node) const {
    static const std::map<std::string, std::string> infix{{"Add", "+"},         {"Sub", "-"},    {"Mul", "*"},
                                                          {"Pow", "**"},        {"MatMul", "@"}, {"Equal", "=="},
                                                          {"LessOrEqual", "<="}};
    static const std::map<std::string, std::string> calls{
        {"Abs", "np.abs"},      {"Cos", "np.cos"},     {"Exp", "np.exp"},   {"Round", "np.round"},
        {"Sin", "np.sin"},      {"Sqrt", "np.sqrt"},   {"Tanh", "np.tanh"}, {"Cast", "np.float32"},
        {"Sigmoid", "sigmoid"}, {"Softmax", "softmax"}};
    Names terms;
    for (const std::string& input : node.inputs) terms.push_back(terms_.at(input));
    const auto integers = [&](std::size_t index) { return graph_.constants.at(node.inputs[index]).integers(); };
    if (infix.contains(node.op)) return fmt::format("({} {} {})", terms[0], infix.at(node.op), terms[1]);
    if (calls.contains(node.op)) return fmt::format("{}({})", calls.at(node.op), terms[0]);
    if (node.is("Relu")) return fmt::format("{}.clip(0)", terms[0]);
    if (node.is("CumSum")) return fmt::format("{}.cumsum({})", terms[0], integers(1)[0]);
    if (node.is("Slice")) return fmt::format("{}[..., {}:{}]", terms[0], integers(1)[0], integers(2)[0]);
    if (node.is("Gather")) return fmt::format("{}[..., {}]", terms[0], integers(1));
    if (node.is("Transpose")) return fmt::format("{}.transpose({})", terms[0], node.attribute("perm", Ints{}));
    if (node.is("Concat"))
      return fmt::format("np.concatenate([{}], {})", fmt::join(terms, ", "), node.integer("axis", 0));
    if (!node.is("Reshape")) fail("{}: we cannot write the {} of its decode in Python", graph_.label, node.op);
    Names sizes;
    for (const std::int64_t size : integers(1))
      sizes.push_back(size == 0 ? fmt::format("{}.shape[{}]", terms[0], sizes.size()) : fmt::to_string(size));
    return fmt::format("{}.reshape({})", terms[0], fmt::join(sizes, ", "));
  }

  const Graph& graph_;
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
