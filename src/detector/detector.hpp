#pragma once

#include <optional>

#include "core/fail.hpp"
#include "data/labels/labels.hpp"
#include "detector/head.hpp"
#include "detector/postprocess/withheld.hpp"
#include "detector/preprocess/image_input.hpp"
#include "detquant/description.hpp"
#include "graph/graph.hpp"
#include "graph/shapes.hpp"
#include "passes/normalise/normalise.hpp"
#include "runtime/engine.hpp"

namespace detquant {

/// A model, and what its structure and its user say about it.
struct DetectorModel {
  Graph source;  ///< As it was read, less what is withheld.
  std::optional<Withheld> withheld;
  Description described;  ///< By the user's file.
  ImageInput input;
  Graph graph;  ///< Normalised.
  LearnedScales learned;
  Shapes shapes;  ///< Of `graph`, at the input's size.
  std::optional<Head> head;
  HeadDescription head_description;  ///< What the head was recognised with: from that file, the metadata or a trial.
  std::string head_doubt;            ///< Why a head that its outputs resemble was dropped, and what to do.
  std::function<void(HeadSummary&)> name_classes;

  Engine engine;  ///< What runs the model as it was given.
  /// If the file has a sparse head, `source` is its dense form, and this is the file's own graph.
  std::shared_ptr<const Graph> sparse;

  /// Sets the engine, which runs the file's own graph wherever its outputs are all that is wanted.
  void run_on(Engine chosen);

  /// Neither the user nor the model's metadata has said in full how its head is read.
  bool is_head_open() const;
  void set_head(Head found, HeadDescription description);
  /// Returns false, and changes nothing, if the outputs do not fit the description.
  bool read_as(const HeadDescription& description);

  /// Names that are only assumed are left out.
  ModelClasses classes() const;
  /// Fails if the head is unknown, with `purpose` saying what it was needed for.
  const Head& known_head(std::string_view purpose) const;
  /// Saves in a model made from this one what a later run could not work out.
  void describe_in(Graph& made, std::optional<Preprocess> preprocess, bool same_head) const;
};

/// Fills in only what it takes to run the model: the fields up to `input`.
DetectorModel open_model(Graph source, std::optional<Size> size, const DescriptionOptions& options, Warnings& warnings);

DetectorModel make_detector(Graph source, std::optional<Size> size, const DescriptionOptions& options,
                            Warnings& warnings);

}  // namespace detquant
