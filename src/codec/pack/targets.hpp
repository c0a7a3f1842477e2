#pragma once

// Include before Highway. A group is an array of vectors, which scalable vectors cannot form, and
// SSSE3 serves too few machines to be worth its compile time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

// A group stays in registers only if the loops over its vectors are unrolled, which -O2 omits.
#define CHUNKWISE_UNROLL _Pragma("GCC unroll 16")
