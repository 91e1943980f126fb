// The file is an opening line, and then an ONNX model whose outputs are constants. It lasts for one training, so its
// form may change with any release: a file of another form has another fingerprint, and is ignored.
#include "algorithms/finetune/history.hpp"

#include "core/draft.hpp"
#include "core/fail.hpp"
#include "core/job.hpp"
#include "core/stamp.hpp"
#include "formats/onnx/onnx.hpp"

namespace detquant {
namespace {

constexpr std::string_view history_opening = "detquant: an unfinished training ";

/// The checksum of the rest follows it, so that a damaged file is ignored too.
std::string first_line(std::uint32_t fingerprint, std::string_view rest) {
  return fmt::format("{}{:08x}\n", history_opening, checksum(rest, checksum(DETQUANT_VERSION, fingerprint)));
}

void store_group(Tensors& all, const std::string& group, const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) all[fmt::format("{}/{}", group, name)] = tensor;
}

Tensors load_group(const Tensors& all, const std::string& group) {
  Tensors tensors;
  for (const auto& [name, tensor] : all) {
    if (name.starts_with(group + "/")) tensors[name.substr(group.size() + 1)] = tensor;
  }
  return tensors;
}

Tensor as_tensor(TrainingPoint point) { return Tensor::list<double>({static_cast<double>(point.step), point.loss}); }

TrainingPoint as_point(const Tensor& tensor) {
  return {static_cast<std::size_t>(tensor.values<double>()[0]), tensor.values<double>()[1]};
}

void store_snapshot(Tensors& all, const std::string& group, const Snapshot& snapshot) {
  all[group] = as_tensor(snapshot.point);
  store_group(all, group + " scales", snapshot.scales);
  store_group(all, group + " weights", snapshot.weights);
}

Snapshot load_snapshot(const Tensors& all, const std::string& group) {
  return {as_point(all.at(group)), load_group(all, group + " scales"), load_group(all, group + " weights")};
}

}  // namespace

void check_history_file(const std::filesystem::path& path) {
  if (std::filesystem::exists(path) && !opens_with(path, history_opening))
    fail("{}: the training keeps its progress under this name, which another file has", path.string());
}

std::optional<History> read_history(const std::filesystem::path& path, std::uint32_t fingerprint) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  std::string bytes = read_file(path);
  const std::string line = bytes.substr(0, bytes.find('\n') + 1);
  if (line != first_line(fingerprint, bytes.erase(0, line.size()))) return std::nullopt;
  const Tensors all = read_onnx(bytes, path.string(), std::nullopt).constants;
  const Ints counts = all.at("counts").integers();
  History history{.steps = static_cast<std::size_t>(counts[0]),
                  .seconds = all.at("seconds").values<double>()[0],
                  .checks = static_cast<std::size_t>(counts[1]),
                  .phase_steps = static_cast<std::size_t>(counts[2]),
                  .now = load_snapshot(all, "now"),
                  .moments = load_group(all, "moments")};
  for (std::int64_t at = 0; at < counts[3]; ++at)
    history.best.push_back(load_snapshot(all, fmt::format("best {}", at)));
  for (std::int64_t at = 0; at < counts[4]; ++at)
    history.curve.push_back(as_point(all.at(fmt::format("curve {}", at))));
  return history;
}

void write_history(const std::filesystem::path& path, std::uint32_t fingerprint, const History& history) {
  Graph graph{.label = path.string()};
  Tensors& all = graph.constants;
  const std::vector counts{history.steps, history.checks, history.phase_steps, history.best.size(),
                           history.curve.size()};
  all["counts"] = Tensor::list(Ints(counts.begin(), counts.end()));
  all["seconds"] = Tensor::scalar(history.seconds);
  store_snapshot(all, "now", history.now);
  store_group(all, "moments", history.moments);
  for (std::size_t at = 0; at < history.best.size(); ++at)
    store_snapshot(all, fmt::format("best {}", at), history.best[at]);
  for (std::size_t at = 0; at < history.curve.size(); ++at)
    all[fmt::format("curve {}", at)] = as_tensor(history.curve[at]);
  for (const auto& [name, tensor] : all) graph.outputs.push_back(declare(name, tensor.dtype(), tensor.shape()));
  const std::string bytes = write_onnx(graph);
  Draft draft;
  draft.write(path, first_line(fingerprint, bytes) + bytes);
  draft.commit();
}

}  // namespace detquant
