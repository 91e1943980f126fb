#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/matrix.hpp"
#include "core/workers.hpp"

namespace detquant {

/// Rows are zero-padded to a multiple of this length.
constexpr std::size_t gram_alignment = 32;
/// No product may pass this, so that a block of them adds up within 32 bits.
constexpr int gram_largest_product = 255 * 4096;

/// result[i][j] = rows[i] . rows[j] for j < columns and j <= i. The sums are exact, so no order of work changes them.
Matrix<double> gram(std::span<const std::int16_t* const> rows, std::size_t columns, std::size_t length,
                    const Workers& workers);

}  // namespace detquant
