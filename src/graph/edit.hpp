#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/links.hpp"

namespace detquant {

/// Puts the nodes in an order that can run, and drops the nodes and constants that no output needs.
/// Where two nodes make one tensor the later wins, so a pass only has to add its replacement.
/// Fails on a cycle, or a tensor that nothing makes.
void tidy(Graph& graph);

/// The part of the graph that computes `outputs` from `inputs`.
Graph slice(const Graph& graph, const std::vector<Value>& inputs, const Names& outputs);

/// Gives a tensor another name wherever it is made, read or declared.
void rename(Graph& graph, const std::string& from, const std::string& to);

/// The same for any number of tensors at once.
void rename_all(Graph& graph, const std::function<std::string(const std::string&)>& new_name);

/// As `rename`, but a tensor that has the name already gets another.
void take_name(Graph& graph, const std::string& from, const std::string& to);

/// Removes the inputs that nothing reads.
void drop_unread_inputs(Graph& graph);

/// Collects nodes and constants under names that the graph does not use yet.
/// Nodes join the graph only in `finish`, so that its Links stay valid during a pass.
class Builder {
 public:
  explicit Builder(Graph& graph);

  std::int64_t opset() const { return graph_.opset; }
  Tensors& constants() { return graph_.constants; }

  std::string fresh(const std::string& hint);
  std::string constant(Tensor value, const std::string& hint = "constant");
  std::string integers(const Ints& values) { return constant(Tensor::list(values)); }
  std::string scalar(float value) { return constant(Tensor::scalar(value)); }
  std::string integer(std::int64_t value) { return constant(Tensor::scalar(value)); }

  /// Adds a node with one output, which gets a fresh name unless one is given, and returns that name.
  std::string add(const std::string& op, Names inputs, Attributes attributes = {}, std::string output = {});
  void add(Node node);

  std::string reshape(const std::string& tensor, const Shape& shape) {
    return add("Reshape", {tensor, integers(shape)});
  }
  std::string transpose(const std::string& tensor, const Ints& order, std::string output = {}) {
    return add("Transpose", {tensor}, {{"perm", order}}, std::move(output));
  }
  std::string cast(const std::string& tensor, DType dtype, std::string output = {}) {
    return add("Cast", {tensor}, {{"to", static_cast<std::int64_t>(dtype)}}, std::move(output));
  }
  /// Its axes became an input in opset 18.
  std::string reduce_max(const std::string& tensor, std::int64_t axis, bool keep_axis);
  std::string concat(const Names& tensors, std::int64_t axis) { return add("Concat", tensors, {{"axis", axis}}); }
  std::string slice(const std::string& tensor, std::int64_t axis, std::int64_t begin, std::int64_t end);
  std::string gather(const std::string& tensor, std::int64_t axis, const Ints& indices, std::string output = {});

  /// Appends the nodes and tidies the graph.
  void finish();

 private:
  Graph& graph_;
  std::vector<Node> nodes_;
  NameSet taken_;
  std::map<std::string, int> next_number_;
};

}  // namespace detquant
