// The diffusion tensor in closed form, for SIMD and CUDA alike. It is included inside a namespace that has
// `Real`, with its arithmetic and least, most, root, quotient, exponential and if_less, and the macros
// KEEN_STAGE and KEEN_LAMBDA.
//
// A function of a symmetric 3 x 3 matrix is a quadratic in that matrix, so eigenvectors are never formed.

struct SymmetricTensor {
  Real v[6];
};

KEEN_STAGE Real ramp(Real value) { return minimum(maximum(value, 0.0F), 1.0F); }
KEEN_STAGE Real mix(Real from, Real to, Real share) { return from + (to - from) * share; }

struct Gaps {
  Real upper, lower;
};

/// Between the eigenvalues of a traceless matrix whose squares sum to 6. Those are twice the cosines of a
/// third of an angle, and the one that stands apart comes from a guess and one step of Newton's method.
KEEN_STAGE Gaps gaps_of(const SymmetricTensor& n) {
  const auto& [xx, yy, zz, xy, xz, yz] = n.v;
  const Real half_determinant =
      0.5F * (xx * (yy * zz - yz * yz) - xy * xy * zz - xz * xz * yy) + xy * xz * yz;
  const Real r = minimum(maximum(half_determinant, 0.0F - half_determinant), 1.0F);
  const Real guess = 0.8660254F + r * (0.16070F - r * 0.0267254F), square = guess * guess;
  const Real cosine = quotient(8.0F * square * guess + r, 12.0F * square - 3.0F);
  const Real near = root(maximum(12.0F - 12.0F * cosine * cosine, 1e-12F)), far = 3.0F * cosine - 0.5F * near;
  return {if_less(half_determinant, 0.0F, near, far), if_less(half_determinant, 0.0F, far, near)};
}

KEEN_STAGE SymmetricTensor diffusion_tensor(const SymmetricTensor& structure, const DiffusionRule& rule) {
  const Real trace = structure.v[0] + structure.v[1] + structure.v[2];
  const Real per_trace = quotient(1.0F, trace + 1e-30F), third = trace * per_trace * (1.0F / 3);
  SymmetricTensor n{};
  Real squares = 1e-20F;
  KEEN_UNROLL
  for (int i = 0; i < 6; ++i) {
    n.v[i] = i < 3 ? structure.v[i] * per_trace - third : structure.v[i] * per_trace;
    squares = squares + n.v[i] * n.v[i] * (i < 3 ? 1.0F / 6 : 1.0F / 3);
  }
  const Real unit = root(squares), per_unit = quotient(1.0F, unit);
  KEEN_UNROLL
  for (Real& value : n.v) value = value * per_unit;

  const auto [upper, lower] = gaps_of(n);
  const Real spread = upper + lower, per_spread = quotient(1.0F, spread);
  const Real n3 = (spread + lower) * (-1.0F / 3), n2 = n3 + lower;

  Real first = 1.0F, second = 1.0F, last = 1.0F;
  if (rule.mode != DiffusionMode::ced)
    first = second = 1.0F - exponential(quotient(-kEdgeConstant, trace * trace * (trace * trace) + 1e-6F));
  if (rule.mode != DiffusionMode::eed) {
    const Real over_noise = quotient(unit * trace, rule.noise);
    const auto coherent = [&](Real gap) KEEN_LAMBDA {
      return (1 - kAlpha) * exponential(quotient(-1.0F, gap * over_noise * (gap * over_noise) + 1e-6F));
    };
    const Real sheet = ramp((upper - maximum(lower, third * per_unit + n3)) * per_spread * (1 / kRampWidth));
    const Real structured =
        rule.mode == DiffusionMode::ced ? Real(1.0F) : ramp((spread * over_noise - 1.0F) * (1 / kRampWidth));
    first = mix(first, kAlpha, structured);
    second = mix(second, kAlpha + sheet * coherent(upper), structured);
    last = mix(last, kAlpha + coherent(spread), structured);
  }

  // Newton's form of the quadratic. A floor under the lower gap is what evens out a repeated pair.
  const Real pair = 0.5F * (second + last), all = (first + second + last) * (1.0F / 3);
  const Real low_slope = quotient(second - last, maximum(lower, kRepeatedWithin * spread));
  const Real at_n2 = if_less(lower, kRepeatedWithin * spread, pair + 0.5F * lower * low_slope, second);
  const Real distinct = ramp(spread * unit * (1 / kRepeatedWithin));
  const Real bend = (quotient(first - at_n2, upper) - low_slope) * per_spread * distinct;
  const Real linear = low_slope * distinct - bend * (n2 + n3);
  const Real constant = mix(all, at_n2 - low_slope * n2, distinct) + bend * n2 * n3;
  const auto& [xx, yy, zz, xy, xz, yz] = n.v;
  return {{constant + linear * xx + bend * (xx * xx + xy * xy + xz * xz),
           constant + linear * yy + bend * (xy * xy + yy * yy + yz * yz),
           constant + linear * zz + bend * (xz * xz + yz * yz + zz * zz),
           linear * xy + bend * (xz * yz - xy * zz), linear * xz + bend * (xy * yz - xz * yy),
           linear * yz + bend * (xy * xz - yz * xx)}};
}
