// Unpacks the samples of GenICam's packed pixel formats into 16 bits.
#pragma once

#include "common/executor.h"

namespace keen {

enum class Packing {
  none,
  lsb_10,   ///< Mono10p: a stream of bits, the lowest first
  lsb_12,   ///< Mono12p: likewise
  gige_12,  ///< Mono12Packed: the high bytes of two samples, with their low halves between them
  gige_10,  ///< Mono10Packed: likewise, with two bits in use in each half
};

KEEN_HD constexpr bool is_gige(Packing packing) {
  return packing == Packing::gige_12 || packing == Packing::gige_10;
}
/// That a sample takes up.
KEEN_HD constexpr int bits_of(Packing packing) { return packing == Packing::lsb_10 ? 10 : 12; }
/// The fewest samples that fill whole bytes.
KEEN_HD constexpr int samples_in_group(Packing packing) { return packing == Packing::lsb_10 ? 4 : 2; }

struct UnpackJob {
  Packing packing = Packing::none;
  Plane source;  ///< of bytes
  Plane target;  ///< whole groups wide, with rows that start on 16 bytes

  /// The definition.
  KEEN_HD int sample(int x, int y) const {
    const int bit = x * bits_of(packing);
    const uint8_t* bytes = source.row(y) + bit / 8;
    const int stored = is_gige(packing) && x % 2 == 0
                           ? bytes[0] << 4 | (bytes[1] & 15)
                           : (bytes[1] << 8 | bytes[0]) >> bit % 8 & ((1 << bits_of(packing)) - 1);
    return packing == Packing::gige_10 ? stored >> 4 << 2 | (stored & 3) : stored;
  }
};

struct UnpackKernel {
  static void reference(const UnpackJob& job);
  static void simd(const Executor& executor, const UnpackJob& job);
  static void cuda(const Executor& executor, const UnpackJob& job);
};

}  // namespace keen
