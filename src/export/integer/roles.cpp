#include "export/integer/roles.hpp"

#include "detector/description/recorded_decode.hpp"

namespace detquant {
namespace {

std::int64_t channels_of(const Shape& shape) { return shape.size() > 1 ? shape[1] : 1; }

}  // namespace

RoleFinder::RoleFinder(const Graph& decode)
    : session_(decode),
      outputs_(decode.output_names()),
      zeros_(zero_inputs(decode)),
      undisturbed_(session_.run(zeros_)) {}

Role RoleFinder::try_channels(const std::string& input, std::int64_t begin, std::int64_t end) const {
  const Shape& shape = zeros_.at(input).shape();
  Tensors inputs = zeros_;
  const std::span<float> numbers = (inputs[input] = Tensor(DType::float32, shape)).writable<float>();
  const std::int64_t area = shape.size() > 1 ? element_count({shape.begin() + 2, shape.end()}) : std::ssize(numbers);
  // Uneven, since a softmax ignores a shift of all its inputs.
  for (std::int64_t channel = begin; channel < end; ++channel) {
    for (std::int64_t place = 0; place < area; ++place)
      numbers[channel * area + place] = 0.5F + static_cast<float>((channel + place) % 7) / 7;
  }
  const Tensors results = session_.run(inputs);
  const auto follows = [&](const std::string& output) {
    return !std::ranges::equal(undisturbed_.at(output).bytes(), results.at(output).bytes());
  };
  if (follows(outputs_[0])) return follows(outputs_[1]) ? Role::both : Role::boxes;
  return follows(outputs_[1]) ? Role::scores : Role::neither;
}

void RoleFinder::add_roles(const std::string& input, std::int64_t begin, std::int64_t end,
                           std::vector<Role>& roles) const {
  const Role role = try_channels(input, begin, end);
  if (role != Role::both || end - begin == 1) {
    roles.resize(end, role);
    return;
  }
  add_roles(input, begin, (begin + end) / 2, roles);
  add_roles(input, (begin + end) / 2, end, roles);
}

Role RoleFinder::of(const std::string& input) const {
  return try_channels(input, 0, channels_of(zeros_.at(input).shape()));
}

std::vector<Role> RoleFinder::of_channels(const std::string& input) const {
  std::vector<Role> roles;
  add_roles(input, 0, channels_of(zeros_.at(input).shape()), roles);
  return roles;
}

}  // namespace detquant
