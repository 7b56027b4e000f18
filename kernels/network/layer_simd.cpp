// A tile of a few rows by a few vectors of outputs is summed in registers. Its weights stay in the first
// cache while the rows go by, and the next tile's are fetched meanwhile.
#include "kernels/support/simd_dispatch.h"

#include "kernels/network/layer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network/layer_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

using Sums = Vec<int32_t>;

/// How products are added: by dot products, or in 16 bits for one quad or two.
enum class Adding { dots, one_quad, two_quads };

constexpr bool kManyRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
constexpr int kVectors = kManyRegisters ? 4 : 2, kTileOutputs = kVectors * kLanes<int32_t>;

constexpr int tile_rows(Adding adding) {
  if (adding == Adding::dots) return 6;
  return adding == Adding::one_quad || kManyRegisters ? 4 : 3;
}

HWY_INLINE Sums quad_at(const uint8_t* bytes) {
  int32_t quad = 0;
  std::memcpy(&quad, bytes, sizeof quad);
  return splat<int32_t>(quad);
}

template <Adding kAdding>
class Tiles {
 public:
  Tiles(const Layer& layer, int first) : layer_(layer), first_(first) {
    for (int v = 0; v < kVectors; ++v) {
      const int output = first + v * kLanes<int32_t>;
      weights_[v] = &layer.weight(output, 0);
      centring_[v] = splat<int32_t>(0);
      if constexpr (kCentre != 0) {
        // A layer whose input has a zero of 0 need not know its sums.
        for (int in = 0; in < layer.inputs; in += Layer::kQuad)
          centring_[v] = add_quads(centring_[v], splat<int32_t>(0x01010101), weights(v, in));
        centring_[v] *= splat<int32_t>(kCentre);
      }
    }
    ahead_ =
        layer.weights + static_cast<ptrdiff_t>(round_up(first + 1, std::max(kTileOutputs, +Layer::kPanel)) +
                                               first % Layer::kPanel) *
                            layer.inputs;
  }

  /// For `kRows` at a time from `row` on, and then for fewer.
  template <int kRows>
  HWY_INLINE void run(const LayerInput& input, Matrix<float> output, int row) {
    for (; row + kRows <= input.rows; row += kRows) tile<kRows>(input, output, row);
    if constexpr (kRows > 1) run<kRows / 2>(input, output, row);
  }

 private:
  static constexpr int kCentre = kAdding == Adding::dots ? kQuadCentre : 0;
  static constexpr int kQuads = kAdding == Adding::two_quads ? 2 : 1;

  HWY_INLINE Sums weights(int vector, int input) const {
    // All but AVX-512's lie in one panel.
    constexpr int kInPanel = Layer::kPanel / kLanes<int32_t>;
    const int8_t* first = weights_[vector / kInPanel * kInPanel] + vector % kInPanel * sizeof(Sums);
    return as<int32_t>(load(first + ptrdiff_t{input} * Layer::kPanel));
  }

  HWY_INLINE static Sums added(Sums sums, const Sums (&bytes)[kQuads], const Sums (&weights)[kQuads]) {
    if constexpr (kAdding == Adding::dots) {
      return add_quads(sums, bytes[0], weights[0]);
    } else {
      auto pairs = multiply_pairs(as<uint8_t>(bytes[0]), as<int8_t>(weights[0]));
      if constexpr (kQuads == 2) pairs += multiply_pairs(as<uint8_t>(bytes[1]), as<int8_t>(weights[1]));
      return add_in_place(sums, multiply_pairs(pairs, splat<int16_t>(1)));
    }
  }

  template <int kRows>
  HWY_INLINE void tile(const LayerInput& input, Matrix<float> output, int first_row) {
    Sums sums[kRows][kVectors];
    KEEN_UNROLL_ALWAYS
    for (int v = 0; v < kVectors; ++v) {
      const Sums own = load(layer_.sums + first_ + v * kLanes<int32_t>),
                 usual = centring_[v] - hn::ShiftLeft<7>(own);
      KEEN_UNROLL_ALWAYS
      for (int r = 0; r < kRows; ++r) sums[r][v] = usual;
    }
    const uint8_t* bytes = input.bytes[first_row];
    const ptrdiff_t stride = input.bytes.stride;
    const int8_t* ahead = ahead_;
    for (int in = 0; in < layer_.inputs; in += kQuads * Layer::kQuad) {
      // This covers the next tile's weights in 32 rows.
      __builtin_prefetch(ahead += kTileOutputs * kQuads * Layer::kQuad * kRows / 32, 0, 2);
      Sums own[kVectors][kQuads];
      KEEN_UNROLL_ALWAYS
      for (int i = 0; i < kVectors * kQuads; ++i)
        own[i / kQuads][i % kQuads] = in_register(weights(i / kQuads, in + i % kQuads * Layer::kQuad));
      KEEN_UNROLL_ALWAYS
      for (int r = 0; r < kRows; ++r) {
        Sums quads[kQuads];
        KEEN_UNROLL_ALWAYS
        for (int q = 0; q < kQuads; ++q)
          quads[q] =
              quad_at(bytes + r * stride + in + q * Layer::kQuad) ^ as<int32_t>(splat<uint8_t>(kCentre));
        KEEN_UNROLL_ALWAYS
        for (int v = 0; v < kVectors; ++v) sums[r][v] = added(sums[r][v], quads, own[v]);
      }
    }
    ahead_ = std::min(ahead, ahead_end());
    KEEN_UNROLL_ALWAYS
    for (int r = 0; r < kRows; ++r) {
      const auto [scale, zero] = input.scales[first_row + r];
      KEEN_UNROLL_ALWAYS
      for (int v = 0; v < kVectors; ++v) {
        const int out = first_ + v * kLanes<int32_t>;
        if (zero != 128) sums[r][v] += load(layer_.sums + out) * splat<int32_t>(128 - zero);
        store(hn::ConvertTo(Tag<float>(), sums[r][v]) * load(layer_.scales + out) * splat<float>(scale) +
                  load(layer_.biases + out),
              output[first_row + r] + out);
      }
    }
  }

  const int8_t* ahead_end() const {
    return weights_[0] + ptrdiff_t{2} * std::max(kTileOutputs, +Layer::kPanel) * layer_.inputs;
  }

  const Layer layer_;
  const int first_;
  const int8_t *weights_[kVectors], *ahead_;
  Sums centring_[kVectors];
};

template <Adding kAdding>
HWY_NOINLINE void apply_by(const Layer& layer, LayerInput input, Matrix<float> output) {
  for (int first = 0; first < layer.outputs; first += kTileOutputs)
    Tiles<kAdding>(layer, first).template run<tile_rows(kAdding)>(input, output, 0);
}

}  // namespace

void apply_layer(bool has_dots, const Layer& layer, const LayerInput& input, Matrix<float> output) {
  if constexpr (kMayDotQuads) {
    if (has_dots) return apply_by < kMayDotQuads ? Adding::dots : Adding::one_quad > (layer, input, output);
  }
  (layer.is_gentle ? apply_by<Adding::two_quads> : apply_by<Adding::one_quad>)(layer, input, output);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::LayerKernel::simd(SimdLevel level, const Layer& layer, const LayerInput& input,
                             Matrix<float> output) {
  KEEN_SIMD_PICK(level, apply_layer)(has_dot_products(level), layer, input, output);
}
#endif
