#pragma once

#include <string>
#include <vector>

#include "detector/description/description.hpp"
#include "detector/preprocess/image_input.hpp"
#include "graph/links.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// What last changed the values in one column of an output.
struct Column {
  /// A product or a root of sigmoids counts as one, and a learned layer's result stays raw under a gain or a bias.
  enum class Kind { raw, sigmoid, softmax, computed };
  Kind kind = Kind::computed;
  const Node* maker = nullptr;
};

/// How many columns from `first` on are of one kind.
std::int64_t run_of(const std::vector<Column>& columns, std::size_t first, Column::Kind kind);

/// Answers what a head's recogniser asks about the decode: its structure, and its values for a blank image.
class Tail {
 public:
  Tail(const Graph& graph, const Shapes& shapes, const Tensors& blank, const ImageInput& input,
       const Description& description)
      : outputs(graph.output_names()),
        graph_(graph),
        shapes_(shapes),
        blank_(blank),
        input_(input),
        description_(description),
        links_(graph) {}

  /// Where to look for the head: the graph's outputs, or tensors from before an NMS.
  Names outputs;

  const Graph& graph() const { return graph_; }
  const Links& links() const { return links_; }
  const ImageInput& input() const { return input_; }
  const Description& description() const { return description_; }
  const TensorType& type(const std::string& tensor) const { return shapes_.at(tensor); }
  const Shape& shape(const std::string& tensor) const { return type(tensor).shape; }
  const Tensor& blank(const std::string& tensor) const { return blank_.at(tensor); }
  bool has(std::initializer_list<std::string_view> operators) const;

  /// The nodes between the learned layers and a tensor, those layers included, in the order of its parts.
  std::vector<const Node*> nodes_behind(const std::string& tensor) const;
  /// The shapes of the feature maps that a tensor is made from, in the order of its parts.
  std::vector<Shape> maps_behind(const std::string& tensor) const;
  /// Their grids, each once.
  std::vector<Size> levels_behind(const std::string& tensor) const;
  /// One entry for each index along `axis`.
  std::vector<Column> columns(const std::string& tensor, std::size_t axis) const;

 private:
  std::vector<Column> columns_of_part(const Node& node, const std::string& tensor, std::size_t axis) const;
  std::vector<Column> columns_partly_scaled(const Node& node, std::size_t axis) const;
  std::vector<Column> columns_of_arithmetic(const Node& node, std::size_t axis) const;

  const Graph& graph_;
  const Shapes& shapes_;
  const Tensors& blank_;
  const ImageInput& input_;
  const Description& description_;
  Links links_;
};

std::int64_t cell_count(const std::vector<Size>& levels);

}  // namespace detquant
