#pragma once

#include "core/workers.hpp"
#include "detector/anatomy.hpp"
#include "detquant/compare.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "diagnose/layers/guided_run.hpp"
#include "diagnose/readout.hpp"

namespace detquant {

/// A place where the converted side makes an error of its own.
struct Deviation {
  std::string converted;
  std::string source;
  double error = 0;  ///< The largest among the runs.
  std::size_t worst_run = 0;
  bool by_runtime = false;  ///< The runtime's integer kernel makes it, and not the graph as it is written.
};

/// One batch of images.
struct StudiedRun {
  std::vector<NumberedImage> images;
  Tensors source_inputs;
  Tensors converted_inputs;  ///< For a dump, its tensors.
  Outcome reference;
  std::map<std::size_t, Tensor> errors;  ///< By deviation, as the source would hold them.
  Tensors wanted;                        ///< The source's tensors at those places, by its names,
  Tensors put_back;                      ///< and by the converted model's, as it would hold them.
};

/// Each layer's own error, on a few images.
struct Study {
  const DetectorModel& detector;  ///< The source's.
  Preprocess preprocess;
  Graph source;                    ///< In the form that `comparable` gives.
  std::optional<Graph> converted;  ///< Absent for a dump.
  Links source_links{source};
  std::optional<Links> converted_links = converted ? std::optional(Links(*converted)) : std::nullopt;
  Anatomy anatomy = find_anatomy(source);
  NameSet score_tensors = holding_scores(source);

  Engine engine;  ///< What runs the converted model.
  Counterparts counterparts;
  std::vector<StudiedRun> runs;
  std::vector<Deviation> deviations;
  std::vector<LayerError> layers;

  bool in_decode(const Node& source_node) const { return !anatomy.in_body[source_links.index(source_node)]; }
};

/// An equivalent graph in standard operators, with constants folded and FP16 rounding simulated.
Graph comparable(const Graph& graph);

/// Each fills in the study from the images and inputs of its runs, and drops the runs that memory has no room for.
/// `outputs` gives the source's name for each output of the converted model, where that is known.
void study_model(Study& study, const std::map<std::string, std::string>& outputs, bool damaged, const Workers& workers);
void study_dump(Study& study);

}  // namespace detquant
