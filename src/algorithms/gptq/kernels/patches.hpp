#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace detquant {

/// out[i] = quantized[first + offsets[i]] - zero_point, or 0 where the offset is negative, which stands for padding.
void gather_centred(std::span<const std::uint8_t> quantized, std::size_t first, std::span<const std::int32_t> offsets,
                    int zero_point, std::int16_t* out);

}  // namespace detquant
