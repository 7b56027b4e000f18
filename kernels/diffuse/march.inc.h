// The four stages, written once for SIMD and CUDA, and any run of them marched along z through one tile. It
// is included after tensor.inc.h, where there are also get and set, and a `Team` does the work:
//
//   int sigma(), rho(), pitch(), plane_size();
//   each(margin_x, margin_y, body)           calls body(spot) all over the tile and that margin, then waits
//   fetch<count>(planes, field, z, margin)   copies a slice of a field, mirrored at the volume's faces
//   put(spot, component, z, value)           writes to the pass's output
//
// Beyond the volume every stage works on its mirror image, so none has a case for borders.

/// The latest few planes of a stage.
class Ring {
 public:
  KEEN_STAGE Ring(float* memory, int planes, int plane_size)
      : memory_(memory), size_(planes * plane_size), step_(plane_size) {}

  KEEN_STAGE float* advance() {
    head_ = head_ + step_ == size_ ? 0 : head_ + step_;
    return memory_ + head_;
  }
  KEEN_STAGE const float* aged(int age) const {
    const int offset = head_ - age * step_;
    return memory_ + (offset < 0 ? offset + size_ : offset);
  }
  KEEN_STAGE float* end() const { return memory_ + size_; }

 private:
  float* memory_;
  int size_, step_, head_ = 0;
};

template <DiffusionStage kFirst, DiffusionStage kLast, class Team>
class March {
 public:
  KEEN_STAGE March(const Team& team, const PassJob& job, float* memory)
      : team_(team),
        job_(job),
        image_(memory, needs().image_planes(), team.plane_size()),
        smooth_(image_.end(), needs().smooth_planes(), team.plane_size()),
        work_(smooth_.end()) {}

  KEEN_STAGE void run(int begin, int end) {
    const int margin = needs().tensor_margin(), lead = needs().input_margin() - margin;
    for (int z = begin - margin - 2; kFirst > kSmoothing && kLast == kUpdate && z < begin - margin; ++z)
      team_.template fetch<1>(image_.advance(), job_.image, z + 1, 2);
    // `z` is the slice whose tensors are made. Its inputs come `lead` slices ahead.
    for (int z = begin - margin - 2 * lead; z < end + margin; ++z) {
      if constexpr (kFirst == kSmoothing) {
        team_.template fetch<1>(image_.advance(), job_.image, z + lead, needs().halo());
        const int smoothed = z + lead - needs().sigma;
        if (smoothed >= begin - needs().smooth_margin()) smooth(smoothed);
      }
      if constexpr (kFirst == kStructure)
        team_.template fetch<1>(smooth_.advance(), job_.in, z + lead, needs().halo());
      if (kLast == kSmoothing || z < begin - margin) continue;
      if constexpr (kFirst > kSmoothing && kLast == kUpdate)
        team_.template fetch<1>(image_.advance(), job_.image, z + 1, 2);
      if constexpr (kFirst > kStructure) {
        team_.template fetch<6>(work(0), job_.in, z, margin);
      } else if constexpr (kLast >= kStructure) {
        begin_structure();
      }
      make_tensors(z);
      if constexpr (kLast == kUpdate) update(z, z > begin);
    }
  }

 private:
  /// The update's planes of this slice, and those that it keeps from the one before.
  enum { kXx, kYy, kZz, kSkewX, kSkewY, kSkewZ };
  enum { kLastZz, kLastSkewZ, kPartial };

  KEEN_STAGE PassNeeds needs() const { return {kFirst, kLast, team_.sigma(), team_.rho()}; }
  KEEN_STAGE float* work(int plane) const { return work_ + plane * team_.plane_size(); }
  KEEN_STAGE float* kept(int plane) const { return work(needs().work_planes() + plane); }

  template <class Tap>
  static KEEN_STAGE Real blurred(const GaussianTaps& taps, int radius, Tap tap) {
    Real sum = tap(0) * taps.weights[0];
    for (int k = 1; k <= radius; ++k) sum = sum + (tap(-k) + tap(k)) * taps.weights[k];
    return sum;
  }
  static KEEN_STAGE Real blurred(const GaussianTaps& taps, int radius, const float* centre, int step) {
    return blurred(taps, radius, [=](int k) KEEN_LAMBDA { return get(centre + k * step); });
  }

  KEEN_STAGE void smooth(int z) {
    const GaussianTaps& taps = job_.rule.sigma;
    const int radius = needs().sigma, margin = needs().smooth_margin(), outer = margin + radius;
    team_.each(outer, outer, [&](auto spot) KEEN_LAMBDA {
      set(work(0) + spot.at,
          blurred(taps, radius, [&](int k) KEEN_LAMBDA { return get(image_.aged(radius + k) + spot.at); }));
    });
    team_.each(outer, margin, [&](auto spot) KEEN_LAMBDA {
      set(work(1) + spot.at, blurred(taps, radius, work(0) + spot.at, team_.pitch()));
    });
    float* plane = kLast == kSmoothing ? nullptr : smooth_.advance();
    team_.each(margin, margin, [&](auto spot) KEEN_LAMBDA {
      // Halved here, so that central differences need no factor.
      const Real value = blurred(taps, radius, work(1) + spot.at, 1) * (0.5F * job_.rule.inverse_contrast);
      kLast == kSmoothing ? team_.put(spot, 0, z, value) : set(plane + spot.at, value);
    });
  }

  /// Averages along z and y. Taking the gradient anew for each slice spares a ring of six components.
  KEEN_STAGE void begin_structure() {
    const GaussianTaps& taps = job_.rule.rho;
    const int radius = needs().rho, margin = needs().tensor_margin(), outer = margin + radius,
              pitch = team_.pitch();
    team_.each(outer, outer, [&](auto spot) KEEN_LAMBDA {
      SymmetricTensor sum{{0.0F, 0.0F, 0.0F, 0.0F, 0.0F, 0.0F}};
      for (int k = -radius; k <= radius; ++k) {
        const int age = radius + 1 + k;
        const float* centre = smooth_.aged(age) + spot.at;
        const Real x = get(centre + 1) - get(centre - 1), y = get(centre + pitch) - get(centre - pitch);
        const Real z = get(smooth_.aged(age - 1) + spot.at) - get(smooth_.aged(age + 1) + spot.at);
        const Real weight = taps.weights[magnitude(k)], wx = weight * x, wy = weight * y;
        sum = {{sum.v[0] + wx * x, sum.v[1] + wy * y, sum.v[2] + weight * z * z, sum.v[3] + wx * y,
                sum.v[4] + wx * z, sum.v[5] + wy * z}};
      }
      KEEN_UNROLL
      for (int i = 0; i < 6; ++i) set(work(i) + spot.at, sum.v[i]);
    });
    team_.each(outer, margin, [&](auto spot) KEEN_LAMBDA {
      const SymmetricTensor sum = blurred_tensor(work(0) + spot.at, pitch);
      KEEN_UNROLL
      for (int i = 0; i < 6; ++i) set(work(6 + i) + spot.at, sum.v[i]);
    });
  }

  KEEN_STAGE SymmetricTensor blurred_tensor(const float* centre, int step) const {
    SymmetricTensor sum{};
    KEEN_UNROLL
    for (int i = 0; i < 6; ++i) sum.v[i] = get(centre + i * team_.plane_size()) * job_.rule.rho.weights[0];
    for (int k = 1; k <= needs().rho; ++k) {
      KEEN_UNROLL
      for (int i = 0; i < 6; ++i) {
        const float* own = centre + i * team_.plane_size();
        sum.v[i] = sum.v[i] + (get(own - k * step) + get(own + k * step)) * job_.rule.rho.weights[k];
      }
    }
    return sum;
  }

  /// Of the image's slice that has the tensors.
  KEEN_STAGE int tensor_age() const { return needs().halo() - 1; }

  KEEN_STAGE void make_tensors(int z) {
    const int margin = needs().tensor_margin();
    team_.each(margin, margin, [&](auto spot) KEEN_LAMBDA {
      SymmetricTensor tensor{};
      if constexpr (kFirst <= kStructure) {
        tensor = blurred_tensor(work(6) + spot.at, 1);
      } else {
        KEEN_UNROLL
        for (int i = 0; i < 6; ++i) tensor.v[i] = get(work(i) + spot.at);
      }
      if constexpr (kFirst <= kTensor && kLast >= kTensor) tensor = diffusion_tensor(tensor, job_.rule);
      if constexpr (kLast == kUpdate) skew(tensor, spot.at);
      KEEN_UNROLL
      for (int i = 0; i < 6; ++i)
        kLast == kUpdate ? set(work(i) + spot.at, tensor.v[i]) : team_.put(spot, i, z, tensor.v[i]);
    });
  }

  /// Puts in the place of the mixed components what they add to the flux along each axis.
  KEEN_STAGE void skew(SymmetricTensor& tensor, int at) const {
    const float* centre = image_.aged(tensor_age()) + at;
    const Real x = get(centre + 1) - get(centre - 1),
               y = get(centre + team_.pitch()) - get(centre - team_.pitch());
    const Real z = get(image_.aged(tensor_age() - 1) + at) - get(image_.aged(tensor_age() + 1) + at);
    const Real xy = 0.5F * tensor.v[3], xz = 0.5F * tensor.v[4], yz = 0.5F * tensor.v[5];
    tensor.v[kSkewX] = xy * y + xz * z;
    tensor.v[kSkewY] = xy * x + yz * z;
    tensor.v[kSkewZ] = xz * x + yz * y;
  }

  /// The flux between this slice and the one before finishes that one, and starts this.
  KEEN_STAGE void update(int z, bool finishes) {
    const float half_step = 0.5F * job_.rule.time_step;
    team_.each(0, 0, [&](auto spot) KEEN_LAMBDA {
      const float* centre = image_.aged(tensor_age()) + spot.at;
      const Real own = get(centre), zz = get(work(kZz) + spot.at), skew_z = get(work(kSkewZ) + spot.at);
      const auto inflow = [&](int along, int skew_along, int step) KEEN_LAMBDA {
        const float *d = work(along) + spot.at, *skewed = work(skew_along) + spot.at;
        return (get(d + step) + get(d)) * (get(centre + step) - own) +
               (get(d - step) + get(d)) * (get(centre - step) - own) +
               (get(skewed + step) - get(skewed - step));
      };
      const Real rise = own - get(image_.aged(tensor_age() + 1) + spot.at);
      const Real flux =
          (get(kept(kLastZz) + spot.at) + zz) * rise + (get(kept(kLastSkewZ) + spot.at) + skew_z);
      if (finishes) team_.put(spot, 0, z - 1, get(kept(kPartial) + spot.at) + half_step * flux);
      set(kept(kPartial) + spot.at,
          own + half_step * (inflow(kXx, kSkewX, 1) + inflow(kYy, kSkewY, team_.pitch()) - flux));
      set(kept(kLastZz) + spot.at, zz);
      set(kept(kLastSkewZ) + spot.at, skew_z);
    });
  }

  const Team& team_;
  const PassJob& job_;
  Ring image_, smooth_;
  float* work_;
};

/// Calls `body.template operator()<first, last>()` for the job's run of stages.
template <class Body>
void with_stages(const PassJob& job, Body body) {
  const auto offer = [&]<DiffusionStage kFirst, DiffusionStage... kLasts>() {
    ((job.first == kFirst && job.last == kLasts ? body.template operator()<kFirst, kLasts>() : void()), ...);
  };
  offer.template operator()<kSmoothing, kSmoothing, kStructure, kTensor, kUpdate>();
  offer.template operator()<kStructure, kStructure, kTensor>();
  offer.template operator()<kTensor, kTensor, kUpdate>();
  offer.template operator()<kUpdate, kUpdate>();
}
