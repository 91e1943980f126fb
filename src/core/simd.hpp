#pragma once

// Include before Highway. Each kernel is compiled for every instruction set left here, and picks one at run time.
// Those left out would add build time and no speed.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
