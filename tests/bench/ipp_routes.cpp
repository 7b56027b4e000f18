#include "tests/bench/ipp_routes.h"

#include <ipp.h>

#include <numeric>

#include "common/error.h"
#include "kernels/blur/blur.h"

namespace keen::bench {
namespace {

using Kind = Case::Kind;

void check(IppStatus status) {
  if (status < 0) throw Error(Fault::settings, "IPP: ", ippGetStatusString(status));
}

/// A filter's prepared weights and working memory.
class IppFilter {
 public:
  IppFilter(const Case& what, int width, int height)
      : what_(what),
        size_{width, height},
        mask_{what.size, what.size},
        type_(what.bits > 8 ? ipp16u : ipp8u) {}

  Work median() {
    check(ippiFilterMedianBorderGetBufferSize(size_, mask_, type_, what_.channels, &buffer_bytes_));
    allocate();
    return bound(ippiFilterMedianBorder_8u_C1R, ippiFilterMedianBorder_16u_C1R, ippiFilterMedianBorder_8u_C4R,
                 mask_, ippBorderRepl, Zero(), buffer_.get());
  }

  Work box() {
    check(ippiFilterBoxBorderGetBufferSize(size_, mask_, type_, what_.channels, &buffer_bytes_));
    allocate();
    return bound(ippiFilterBoxBorder_8u_C1R, ippiFilterBoxBorder_16u_C1R, ippiFilterBoxBorder_8u_C4R, mask_,
                 ippBorderRepl, Zero(), buffer_.get());
  }

  /// The weights must be whole numbers, and are divided by their sum.
  Work dense(const std::vector<int>& weights, IppDataType kind) {
    check(ippiFilterBorderGetSize(mask_, size_, type_, kind, what_.channels, &spec_bytes_, &buffer_bytes_));
    auto* spec = allocate<IppiFilterBorderSpec>();
    const std::vector<Ipp16s> whole(weights.begin(), weights.end());
    check(kind == ipp16s
              ? ippiFilterBorderInit_16s(whole.data(), mask_, std::reduce(weights.begin(), weights.end()),
                                         type_, what_.channels, ippRndNear, spec)
              : ippiFilterBorderInit_32f(dense_weights(what_).data(), mask_, type_, what_.channels,
                                         ippRndNear, spec));
    return bound(ippiFilterBorder_8u_C1R, ippiFilterBorder_16u_C1R, ippiFilterBorder_8u_C4R, ippBorderRepl,
                 Zero(), spec, buffer_.get());
  }

  /// It has none for four channels.
  Work gaussian() {
    check(ippiFilterGaussianGetBufferSize(size_, what_.size, type_, 1, &spec_bytes_, &buffer_bytes_));
    auto* spec = allocate<IppFilterGaussianSpec>();
    check(ippiFilterGaussianInit(size_, what_.size,
                                 static_cast<float>(BlurAxis{what_.size}.effective_sigma()), ippBorderRepl,
                                 type_, 1, spec, buffer_.get()));
    return bound(ippiFilterGaussian_8u_C1R, ippiFilterGaussian_16u_C1R, ippiFilterGaussian_8u_C1R,
                 ippBorderRepl, Zero(), spec, buffer_.get());
  }

  Work separable() {
    const IppDataType kind = what_.bits > 8 ? ipp32f : ipp16s;
    check(ippiFilterSeparableGetSpecSize(mask_, kind, what_.channels, &spec_bytes_));
    check(ippiFilterSeparableGetBufferSize(size_, mask_, type_, kind, what_.channels, &buffer_bytes_));
    auto* spec = allocate<IppiFilterSeparableSpec>();
    const std::vector<double> taps = gaussian_weights({what_.size});
    const std::vector<Ipp32f> real(taps.begin(), taps.end());
    std::vector<Ipp16s> whole(taps.size());
    std::ranges::transform(taps, whole.begin(),
                           [&](double tap) { return std::lround(tap * (what_.size == 3 ? 4 : 4095)); });
    check(kind == ipp16s
              ? ippiFilterSeparableInit_16s(whole.data(), whole.data(), mask_,
                                            std::reduce(whole.begin(), whole.end()), 0, type_, what_.channels,
                                            spec)
              : ippiFilterSeparableInit_32f(real.data(), real.data(), mask_, type_, what_.channels, spec));
    return bound(ippiFilterSeparable_8u_C1R, ippiFilterSeparable_16u_C1R, ippiFilterSeparable_8u_C4R,
                 ippBorderRepl, Zero(), spec, buffer_.get());
  }

 private:
  /// The unused border value, which some functions take as a sample and others as an array.
  struct Zero {
    template <std::unsigned_integral T>
    operator T() const {
      return 0;
    }
    template <class T>
    operator T*() const {
      static T zeros[4] = {};
      return zeros;
    }
  };

  template <class Spec = void>
  Spec* allocate() {
    spec_.reset(ippsMalloc_8u(spec_bytes_ + 1), ippFree);
    buffer_.reset(ippsMalloc_8u(buffer_bytes_ + 1), ippFree);
    return reinterpret_cast<Spec*>(spec_.get());
  }

  template <class Grey8, class Grey16, class Rgba, class... Rest>
  Work bound(Grey8 grey8, Grey16 grey16, Rgba rgba, Rest... rest) const {
    return [=, kept = *this](const Plane& source, const Plane& target) {
      const auto call = [&]<class T>(auto filter, T) {
        check(filter(source.row<T>(0), static_cast<int>(source.stride), target.row<T>(0),
                     static_cast<int>(target.stride), kept.size_, rest...));
      };
      source.bits > 8        ? call(grey16, Ipp16u())
      : source.channels == 4 ? call(rgba, Ipp8u())
                             : call(grey8, Ipp8u());
    };
  }

  Case what_;
  IppiSize size_, mask_;
  IppDataType type_;
  int spec_bytes_ = 0, buffer_bytes_ = 0;
  std::shared_ptr<Ipp8u> spec_, buffer_;
};

}  // namespace

std::string ipp_version() { return text_of(ippiGetLibVersion()->Name, " ", ippiGetLibVersion()->Version); }

std::vector<Route> ipp_routes(const Case& what, int width, int height) {
  IppFilter filter(what, width, height);
  if (what.kind == Kind::median) return {{"IPP", filter.median()}};
  if (what.kind == Kind::box) return {{"IPP", filter.box()}};
  if (what.convolves()) {
    const std::vector<int> weights = whole_weights(what);
    return {{"IPP integer", filter.dense(weights, ipp16s)}, {"IPP float", filter.dense(weights, ipp32f)}};
  }
  std::vector<Route> routes;
  if (what.kind != Kind::gaussian) return routes;
  routes.push_back({"IPP separable", filter.separable()});
  if (what.channels == 1) routes.push_back({"IPP Gaussian", filter.gaussian()});
  return routes;
}

}  // namespace keen::bench
