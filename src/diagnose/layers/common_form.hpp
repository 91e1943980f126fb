#pragma once

#include "diagnose/layers/study.hpp"

// What makes two models' tensors comparable one by one, where a conversion has rewritten the graph.
namespace detquant {

/// Makes in the source the rewrites that the conversion has made. The tensors that those remove would be false matches.
void rewrite_like(Graph& source, const Graph& converted);

/// Gives both models the queries that the source chooses in each run, so that their rows are in one order. The source's
/// runs must have their inputs. It does nothing unless both choose queries alike.
void share_queries(Graph& source, Graph& converted, std::vector<StudiedRun>& runs);

/// A Softmax's input that a mask has put very large negative numbers into.
bool is_masked(const Tensor& logits);

/// Beside such numbers any error of the others looks like none, so those tensors are judged after their Softmax.
Counterparts without_masked_logits(Counterparts counterparts, const Graph& source, const Tensors& trace);

}  // namespace detquant
