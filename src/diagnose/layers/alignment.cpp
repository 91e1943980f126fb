#include "diagnose/layers/alignment.hpp"

#include <algorithm>
#include <deque>

#include "detector/anatomy.hpp"
#include "graph/links.hpp"
#include "graph/operators.hpp"
#include "metrics/distance.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// How many nodes ahead a counterpart may lie, beyond those unmatched. One node may replace several of the source.
constexpr int usual_reach = 12;
constexpr std::size_t most_options = 48;  ///< Each option costs a comparison of two tensors.
constexpr std::size_t most_searched = 8;  ///< A search across channels costs far more.
/// The relative errors up to which values alone make a match. Float operators are all but exact; quantized ones are
/// not.
constexpr double exact_match = 0.01;
constexpr double rounded_match = 0.3;
constexpr double no_error = 1e-3;  ///< Float kernels differ by less.
/// Gains and offsets are fitted to rounded values, so an exact operator that passes them on is this far off.
constexpr double fitted_gain_error = 0.1;

/// Where a tensor of the converted model comes from, in the source's terms.
struct Descent {
  NameSet origins;  ///< The counterparts of its nearest matched ancestors.
  int nodes = 0;    ///< Passed since those.
  int layers = 0;
  bool rounded = false;
  bool fitted = false;  ///< An origin has gains.
};

struct Match {
  std::string source;
  Likeness likeness;
  bool inherited = false;  ///< The mapping is that of the tensor that this one restates.

  bool has_gains() const { return !likeness.mapping.channels.empty() && !inherited; }

  /// Gains are taken only where they explain far more than the plain values do.
  double cost() const { return has_gains() ? 2 * likeness.error + exact_match : likeness.error; }
};

/// An earlier option stays unless a later one is clearly better.
void consider(std::optional<Match>& best, const std::string& source, std::optional<Likeness> likeness,
              bool inherited = false) {
  if (!likeness) return;
  Match match{source, std::move(*likeness), inherited};
  if (!best || match.cost() < 0.8 * best->cost()) best = std::move(match);
}

class Aligner {
 public:
  Aligner(const Graph& source, const Tensors& trace, const Graph& converted, const Tensors& unguided,
          std::map<std::string, std::string> outputs)
      : source_(source),
        source_links_(source),
        trace_(trace),
        converted_(converted),
        links_(converted),
        unguided_(unguided),
        pinned_(std::move(outputs)) {}

  Counterparts walk(const Tensors& inputs) {
    Descent start;
    for (const Value& input : source_.inputs) start.origins.insert(input.name);
    for (const auto& [name, value] : inputs) {
      const bool is_float = value.dtype() == DType::float32;
      settle(name, value, start, is_float ? match_values(value, options_for(start), start) : std::nullopt);
    }
    for (std::size_t next = 0; next < converted_.nodes.size();) next = visit(converted_.nodes[next]);
    return counterparts_;
  }

 private:
  /// Returns the node to go on with, which is an earlier one if the blame for an error fell on an input.
  std::size_t visit(const Node& node) {
    const Descent descent = descent_of(node);
    for (const auto& [name, value] : run_node(converted_, node, run_.held)) {
      std::optional<Match> match;
      if (!descent.origins.empty() && value.dtype() == DType::float32 && value.size() > 0) {
        const Names options = pinned_.contains(name) ? Names{pinned_.at(name)} : options_for(descent);
        const std::optional<Match> twin = best_twin(node, name, value, options, descent);
        match = choose(name, value, descent, options, twin);
        if (match && match->likeness.error > (match->has_gains() ? fitted_gain_error : no_error)) {
          const Node* blamed = twin ? blame_inputs(node, name, twin->source, match->likeness.error)
                                    : blame_restated(name, match->likeness.error);
          if (blamed) return links_.index(*blamed);
        }
      }
      settle(name, value, descent, match);
    }
    return links_.index(node) + 1;
  }

  void settle(const std::string& name, const Tensor& value, const Descent& descent, std::optional<Match> match) {
    counterparts_.erase(name);
    const auto unguided = unguided_.find(name);
    if (match && !match->inherited) {
      // An exact match shows the gains themselves.
      const bool is_better =
          unguided != unguided_.end() && unguided->second.shape() == value.shape() && match->likeness.error > no_error;
      refine(match->likeness.mapping, is_better ? unguided->second : value, trace_.at(match->source));
    }
    if (match) counterparts_[name] = {match->source, match->likeness.mapping};
    descents_[name] =
        match ? Descent{.origins = {match->source}, .fitted = !match->likeness.mapping.channels.empty()} : descent;
    run_.take(name, value, counterparts_, trace_);
    run_.made.clear();
  }

  Descent descent_of(const Node& node) const {
    Descent descent;
    for (const std::string& name : node.reads()) {
      const auto found = descents_.find(name);
      if (found == descents_.end()) continue;
      const Descent& input = found->second;
      descent.origins.insert(input.origins.begin(), input.origins.end());
      descent.nodes = std::max(descent.nodes, input.nodes);
      descent.layers = std::max(descent.layers, input.layers);
      descent.rounded = descent.rounded || input.rounded;
      descent.fitted = descent.fitted || input.fitted;
    }
    const bool learned = is_learned(converted_, links_, node);
    ++descent.nodes;
    descent.layers += learned ? 1 : 0;
    descent.rounded = descent.rounded || learned || restates(node);
    return descent;
  }

  std::size_t place_of(const std::string& source_tensor) const {
    const Node* maker = source_links_.producer(source_tensor);
    return maker ? source_links_.index(*maker) + 1 : 0;
  }

  /// The float tensors that the source reaches from the origins through as many layers, nearest first.
  Names options_for(const Descent& descent) const {
    struct Reached {
      std::string tensor;
      int nodes = 0;
      int layers = 0;
    };
    std::deque<Reached> queue;
    std::size_t latest = 0;
    for (const std::string& origin : descent.origins) {
      queue.push_back({origin});
      latest = std::max(latest, place_of(origin));
    }
    NameSet visited = descent.origins;
    Names options;
    for (; !queue.empty() && options.size() < most_options; queue.pop_front()) {
      const Reached at = queue.front();
      const auto value = trace_.find(at.tensor);
      // What comes before one of the origins cannot depend on it.
      if (value != trace_.end() && value->second.dtype() == DType::float32 && place_of(at.tensor) >= latest)
        options.push_back(at.tensor);
      for (const Node* reader : source_links_.readers(at.tensor)) {
        const int layers = at.layers + (is_learned(source_, source_links_, *reader) ? 1 : 0);
        if (layers > descent.layers || at.nodes >= descent.nodes + usual_reach) continue;
        for (const std::string& output : reader->outputs) {
          if (visited.insert(output).second) queue.push_back({output, at.nodes + 1, layers});
        }
      }
    }
    return options;
  }

  std::optional<Match> match_values(const Tensor& value, const Names& options, const Descent& descent) const {
    const double close = descent.rounded ? fitted_gain_error : exact_match;
    std::optional<Match> best;
    const auto is_within = [&](double error) { return best && best->likeness.error <= error; };
    for (const std::string& option : options) {
      if (!is_within(0)) consider(best, option, liken_plainly(value, trace_.at(option)));
    }
    for (const bool search : {false, true}) {
      std::size_t tried = 0;
      for (const std::string& option : options) {
        if (is_within(search ? close : 2 * exact_match) || tried == most_searched) break;
        // A hard sigmoid is a line over most of its range, so with gains it would pass for its own input.
        const Node* maker = source_links_.producer(option);
        if (maker && maker->is("HardSigmoid") && std::ranges::min(value.values<float>()) < 0) continue;
        const std::optional<Likeness> likeness = liken_by_channel(value, trace_.at(option), search);
        tried += likeness ? 1 : 0;
        consider(best, option, likeness);
      }
    }
    const double tolerance = descent.rounded || descent.fitted ? rounded_match : exact_match;
    return is_within(tolerance) ? best : std::nullopt;
  }

  std::optional<Match> best_twin(const Node& node, const std::string& name, const Tensor& value, const Names& options,
                                 const Descent& descent) const {
    std::optional<Match> best;
    const Tensor* weights = learned_weights(converted_, links_, node);
    const auto place = [](const Node& maker, const std::string& output) {
      return std::ranges::find(maker.outputs, output) - maker.outputs.begin();
    };
    for (const std::string& option : options) {
      const Node* twin = source_links_.producer(option);
      if (!twin || twin->op != node.op || restates(node) || descent.origins.contains(option)) continue;
      if (trace_.at(option).shape() != value.shape() || place(*twin, option) != place(node, name)) continue;
      if (node.is("Concat") && twin->inputs.size() != node.inputs.size()) continue;
      const Tensor* twin_weights = learned_weights(source_, source_links_, *twin);
      if ((weights ? weights->shape() : Shape{}) != (twin_weights ? twin_weights->shape() : Shape{})) continue;
      consider(best, option, liken_plainly(value, trace_.at(option)));
    }
    return best;
  }

  /// The matched tensor that this one only stores in another way, if any.
  const std::string* restated_by(const std::string& name) const {
    for (const Node* node = links_.producer(name); node && restates(*node); node = links_.producer(node->inputs[0])) {
      if (counterparts_.contains(node->inputs[0])) return &node->inputs.front();
    }
    return nullptr;
  }

  /// Whether it is dequantized with other parameters than it was quantized with. If not, any difference is an error.
  bool may_rescale(const std::string& name, const std::string& before) const {
    std::vector<std::optional<QParams>> stated;
    for (const Node* node : links_.ancestors({name}, {before})) {
      if (is_qdq(*node)) stated.push_back(qparams_of(converted_, *node));
    }
    return std::ranges::any_of(stated, [&](const auto& qparams) { return !qparams || qparams != stated.front(); });
  }

  /// A quantized tensor matches the tensor that it quantizes, however coarsely, or the Relu that its range replaces.
  std::optional<Match> inherit(const Counterpart& before, const Tensor& value, const Names& options) const {
    std::optional<Match> best;
    for (const std::string& option : options) {
      const Tensor& wanted = trace_.at(option);
      if (wanted.shape() != trace_.at(before.source).shape() || (best && best->cost() < 5 * exact_match)) continue;
      const Node* maker = source_links_.producer(option);
      // The gate of a hard-swish is a line that its range cuts off at both ends, on whatever scale.
      if (option != before.source && maker->is_any({"Clip", "HardSigmoid"}) && !before.mapping.channels.empty() &&
          std::ranges::min(value.values<float>()) >= 0)
        consider(best, option,
                 liken_by_channel(value, wanted, before.mapping.reorders() || value.shape() != wanted.shape()));
      if (option != before.source && !maker->is_any({"Relu", "Clip"}) && !restates(*maker)) continue;
      const double error =
          relative_error(before.mapping.to_source(value, wanted).values<float>(), wanted.values<float>());
      consider(best, option, Likeness{before.mapping, error}, true);
      if (option == before.source || !maker->is("Relu") || before.mapping.channels.empty()) continue;
      // Gains pass through a Relu, but offsets do not.
      Mapping gains = before.mapping;
      for (Mapping::Channel& channel : gains.channels) channel.offset = 0;
      const double left = relative_error(gains.to_source(value, wanted).values<float>(), wanted.values<float>());
      consider(best, option, Likeness{gains, left}, true);
    }
    return best;
  }

  /// A mean over all pixels has the gains of its input, which its one pixel could not show.
  std::optional<Match> pooled_match(const std::string& name, const Tensor& value, const std::string& twin) const {
    const Node& node = *links_.producer(name);
    const auto input = node.is_any({"GlobalAveragePool", "ReduceMean", "AveragePool"})
                           ? counterparts_.find(node.inputs[0])
                           : counterparts_.end();
    const Tensor& wanted = trace_.at(twin);
    if (input == counterparts_.end() || input->second.mapping.channels.empty()) return std::nullopt;
    const Mapping& mapping = input->second.mapping;
    if (!mapping.suits(value.shape(), wanted.shape())) return std::nullopt;
    const double error = relative_error(mapping.to_source(value, wanted).values<float>(), wanted.values<float>());
    return error < no_error ? std::optional(Match{twin, {mapping, error}, true}) : std::nullopt;
  }

  std::optional<Match> choose(const std::string& name, const Tensor& value, const Descent& descent,
                              const Names& options, const std::optional<Match>& twin) const {
    std::optional<Match> usual = twin;
    if (pinned_.contains(name)) {
      if (trace_.at(options[0]).dtype() == DType::float32)
        consider(usual, options[0], liken_plainly(value, trace_.at(options[0])));
      return usual;
    }
    if (const std::optional<Match> pooled = twin ? pooled_match(name, value, twin->source) : std::nullopt)
      return pooled;
    const std::string* before = restated_by(name);
    if (before) {
      usual = inherit(counterparts_.at(*before), value, options);
      if (usual && (usual->cost() < 10 * exact_match || !may_rescale(name, *before))) return usual;
    }
    if (usual && usual->cost() < no_error) return usual;
    const std::optional<Match> other = match_values(value, options, descent);
    if (!usual || !other) return usual ? usual : other;
    return other->cost() < (other->source == usual->source && !before ? 1 : 0.5) * usual->cost() ? other : usual;
  }

  /// If the node gives the right result on its twin's inputs, the error lies in its own inputs, which are then pinned
  /// to the twin's. Returns the first node to run again.
  const Node* blame_inputs(const Node& node, const std::string& name, const std::string& twin_output, double error) {
    const Node& twin = *source_links_.producer(twin_output);
    Tensors values;
    std::map<std::string, std::string> roles;
    for (const std::string& input : node.reads()) {
      if (run_.held.contains(input)) values[input] = run_.held.at(input);
    }
    for (std::size_t index = 0; index < std::min(node.inputs.size(), twin.inputs.size()); ++index) {
      const std::string& input = node.inputs[index];
      const auto wanted = trace_.find(twin.inputs[index]);
      if (!links_.producer(input) || !values.contains(input) || descents_.at(input).origins.empty() ||
          pinned_.contains(input) || wanted == trace_.end())
        continue;
      Tensor& held = values.at(input);
      if (held.dtype() != DType::float32 || wanted->second.dtype() != DType::float32 ||
          held.shape() != wanted->second.shape())
        continue;
      if (liken_plainly(held, wanted->second)->error <= no_error) continue;
      held = wanted->second;
      roles[input] = wanted->first;
    }
    if (roles.empty() ||
        liken_plainly(run_node(converted_, node, values).at(name), trace_.at(twin_output))->error >= error / 2)
      return nullptr;
    const Node* first = &node;
    for (const auto& [input, role] : roles) first = std::min(first, links_.producer(input));
    pinned_.merge(roles);
    return first;
  }

  /// If fitted gains prove to be an error, it began before the Q/DQ or Cast that passed them on, unless that undid
  /// them. Returns the node to run again.
  const Node* blame_restated(const std::string& name, double error) {
    const std::string* before = pinned_.contains(name) ? restated_by(name) : nullptr;
    if (!before || pinned_.contains(*before) || !links_.producer(*before)) return nullptr;
    const Counterpart& counterpart = counterparts_.at(*before);
    if (counterpart.mapping.channels.empty() || counterpart.source != pinned_.at(name)) return nullptr;
    const std::optional<Likeness> plain = liken_plainly(run_.held.at(*before), trace_.at(counterpart.source));
    if (!plain || error < plain->error / 2) return nullptr;
    pinned_[*before] = counterpart.source;
    return links_.producer(*before);
  }

  const Graph& source_;
  Links source_links_;
  const Tensors& trace_;
  const Graph& converted_;
  Links links_;
  const Tensors& unguided_;
  std::map<std::string, std::string> pinned_;  ///< Tensors whose counterpart is fixed by the graph, not by values.
  std::map<std::string, Descent> descents_;
  Counterparts counterparts_;
  GuidedRun run_;
};

}  // namespace

Counterparts align(const Graph& source, const Tensors& trace, const Graph& converted, const Tensors& inputs,
                   const std::map<std::string, std::string>& outputs, const Tensors& unguided) {
  return Aligner(source, trace, converted, unguided, outputs).walk(inputs);
}

}  // namespace detquant
