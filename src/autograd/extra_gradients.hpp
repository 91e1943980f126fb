#pragma once

#include "autograd/output_gradients.hpp"
#include "detquant/preprocess.hpp"

// Output gradients with random signs for turned boxes, key points and masks, on the scale of those for boxes and
// scores.
namespace detquant {

/// They weigh the squared loss of rotated IoU, which a long box feels most across itself.
Tensor random_oriented_gradients(const Tensor& oriented, const Tensor& boxes, const Tensor& scores, Random& random);

/// They weigh each visible point's squared error against how far people's labels of that point scatter.
Tensor random_keypoint_gradients(const Tensor& keypoints, const Tensor& boxes, const Tensor& scores, Random& random);

struct MaskGradients {
  Tensor coefficients;
  Tensor prototypes;
};

/// They weigh the squared error of a mask's logits along its edge.
MaskGradients random_mask_gradients(const Tensor& coefficients, const Tensor& prototypes, const Tensor& boxes,
                                    const Tensor& scores, Size input, Random& random);

}  // namespace detquant
