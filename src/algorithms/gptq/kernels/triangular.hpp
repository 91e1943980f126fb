#pragma once

#include <cstddef>
#include <functional>

#include "core/matrix.hpp"
#include "core/workers.hpp"

namespace detquant {

/// Overwrites the lower triangle of a positive definite matrix A with L, where A = L L^T.
void cholesky(Matrix<float>& matrix, const Workers& workers);

/// Overwrites each row b of `rows` with t, where L t = b.
void solve_forward(const Matrix<float>& lower, Matrix<float>& rows);

/// Gives the value to keep for one unknown of one row, from its best value.
using Settle = std::function<float(std::size_t row, std::size_t column, float best)>;

/// Overwrites each row t of `rows` with w, where L^T w = t, last unknown first. If `settle` changes an unknown, those
/// still open make up for it as well as they can. With rounding as `settle`, that is GPTQ.
void solve_backward(const Matrix<float>& lower, Matrix<float>& rows, const Settle& settle);

}  // namespace detquant
