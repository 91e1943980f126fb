#pragma once

#include "detquant/eval.hpp"
#include "report/page.hpp"

namespace detquant {

/// A heading, and a row for each model with its size, speed and accuracy. Columns that no model has are left out.
std::vector<Page::Row> model_table(const EvalResult& result);

/// Its mAP or, without labels, its agreement.
double accuracy_of(const ModelScore& score);

}  // namespace detquant
