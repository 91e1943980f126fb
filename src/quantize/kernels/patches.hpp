#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace detquant {

/// out[i] = codes[first + offsets[i]] - zero, or 0 where the offset is negative, which stands for padding.
void gather_codes(std::span<const std::uint8_t> codes, std::size_t first, std::span<const std::int32_t> offsets,
                  int zero, std::int16_t* out);

}  // namespace detquant
