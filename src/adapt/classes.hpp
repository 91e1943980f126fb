#pragma once

#include "detector/detector.hpp"

namespace detquant {

/// The numbers of the classes that these names or numbers stand for, in the model's order. Fails on one that it lacks.
Ints find_classes(const DetectorModel& detector, const Names& wanted);

/// A float detector that computes only those classes, with the scores that they had. Fails if its head cannot be cut
/// so.
DetectorModel with_classes(const DetectorModel& detector, const Ints& kept, const DescriptionOptions& description);

/// For any detector whose outputs are about to be replaced: its decode drops the other classes.
void decode_only_classes(DetectorModel& detector, const Ints& kept);

}  // namespace detquant
