#include "algorithms/finetune/learner.hpp"

#include <cmath>
#include <numeric>

#include "autograd/kernels/adam.hpp"

namespace detquant {
namespace {

/// Adam would move a number that hardly matters on these images as far as any other, though it may matter on others.
/// Its step shrinks once its gradients are under this share of those beside it.
constexpr double gradient_floor = 0.1;

}  // namespace

void Learner::add_change(const std::string& name, const Shape& shape) {
  changes[name] = Tensor(DType::float32, shape);
  moments[name] = Tensor(DType::float32, {2, element_count(shape)});
}

void Learner::descend(const std::string& name, std::span<const float> gradients, Step step, float rate) {
  const std::span<float> both = moments.at(name).writable<float>();
  const double power = std::transform_reduce(gradients.begin(), gradients.end(), gradients.begin(), 0.0);
  if (!std::isnormal(power)) return;
  adam_step({changes.at(name).writable<float>(), both.first(gradients.size()), both.last(gradients.size())}, gradients,
            step.number, step.decay * rate,
            static_cast<float>(gradient_floor * std::sqrt(power / static_cast<double>(gradients.size()))));
}

}  // namespace detquant
