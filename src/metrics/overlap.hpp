#pragma once

#include <vector>

#include "data/box.hpp"

namespace detquant {

/// What a detection is matched to an object by.
enum class Overlap { boxes, keypoints, masks };

/// IoU, which is rotated where both boxes are, or for key points COCO's object keypoint similarity (OKS). A detection
/// may lie anywhere inside a crowd.
double overlap_of(const Detection& detection, const GroundTruth& object, Overlap kind);

/// For judging one model by another.
GroundTruth as_label(const Detection& detection);

/// From 0 to 1: the least of their overlaps, and of the agreement of their key points' scores.
double likeness(const Detection& found, const Detection& reference);

/// Else a detection on it counts neither way.
bool is_labelled(const GroundTruth& object, Overlap kind);

/// Those beyond boxes that some of the detections have.
std::vector<Overlap> further_overlaps(const std::vector<Detections>& detections);

/// How far people's labels of a key point scatter, as a share of the object's size.
double keypoint_sigma(std::size_t index, std::size_t count);

}  // namespace detquant
