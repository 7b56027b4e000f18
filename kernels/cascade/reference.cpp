#include <span>

#include "kernels/cascade/classify.h"
#include "kernels/cascade/integral.h"

namespace keen {

Integrals::Integrals(const Plane& grey, bool with_tilted)
    : stride_(grey.width + 1),
      sums_(stride_ * (grey.height + 1)),
      squares_(sums_.size()),
      tilted_(with_tilted ? sums_.size() : 0) {
  for (int y = 0; y < grey.height; ++y) {
    uint32_t sum = 0, squares = 0;
    for (int x = 0; x < grey.width; ++x) {
      const uint32_t pixel = grey.row(y)[x];
      sums_[at(x + 1, y + 1)] = sums_[at(x + 1, y)] + (sum += pixel);
      squares_[at(x + 1, y + 1)] = squares_[at(x + 1, y)] + (squares += pixel * pixel);
    }
  }
  // An entry is the wedge that opens upwards from the pixel above and to the left of it.
  const auto pixel = [&](int x, int y) { return x < 0 || y < 0 ? 0U : grey.row(y)[x]; };
  const auto wedge = [&](int x, int y) {
    const int inside = std::clamp(x, 0, grey.width);
    y -= std::abs(x - inside);
    return y < 0 ? 0U : tilted_[at(inside, y)];
  };
  for (int y = 1; with_tilted && y <= grey.height; ++y) {
    for (int x = 0; x <= grey.width; ++x) {
      tilted_[at(x, y)] = wedge(x - 1, y - 1) + wedge(x + 1, y - 1) - wedge(x, y - 2) + pixel(x - 1, y - 1) +
                          pixel(x - 1, y - 2);
    }
  }
}

namespace {

class Window {
 public:
  Window(const Cascade& cascade, const Integrals& integrals, int x, int y)
      : cascade_(cascade), integrals_(integrals), x_(x), y_(y) {
    const Rect area = placed(cascade.norm_area());
    const double pixels = area.width * area.height, sum = integrals.sum(area);
    norm_ = std::sqrt(pixels * integrals.squares(area) - sum * sum);
    flat_ = !cascade.lbp && norm_ <= kMinDeviation * pixels;
  }

  bool is_flat() const { return flat_; }

  size_t stages_passed() const {
    size_t passed = 0;
    for (const Stage& stage : cascade_.stages) {
      double votes = 0;
      for (const std::vector<TreeNode>& tree : stage.trees) votes += vote_of(tree);
      if (votes < stage.threshold) break;
      ++passed;
    }
    return passed;
  }

 private:
  Rect placed(const Rect& r) const { return r.moved(x_, y_); }

  float vote_of(const std::vector<TreeNode>& tree) const {
    for (const TreeNode* node = tree.data();;) {
      const int side = (cascade_.lbp ? code_is_in_subset(*node) : is_under_threshold(*node)) ? 0 : 1;
      if (node->next[side] == 0) return node->vote[side];
      node = &tree[node->next[side]];
    }
  }

  bool is_under_threshold(const TreeNode& node) const {
    double value = 0;
    for (int i = 0; i < 3; ++i) {
      const Rect rect = placed(node.feature.rects[i]);
      value += double{node.feature.weights[i]} *
               (node.feature.tilted ? integrals_.tilted_sum(rect) : integrals_.sum(rect));
    }
    return value < node.threshold * norm_;
  }

  bool code_is_in_subset(const TreeNode& node) const {
    const Rect first = placed(node.feature.rects[0]);
    const auto block = [&](int index) {
      return integrals_.sum(
          {first.x + index % 3 * first.width, first.y + index / 3 * first.height, first.width, first.height});
    };
    int code = 0;
    for (const int clockwise : {0, 1, 2, 5, 8, 7, 6, 3}) code = 2 * code + (block(clockwise) >= block(4));
    return (node.subset[code / 32] >> code % 32 & 1) != 0;
  }

  const Cascade& cascade_;
  const Integrals& integrals_;
  int x_, y_;
  double norm_;
  bool flat_;
};

}  // namespace

void ShrinkKernel::reference(const ShrinkJob& job) {
  for (const Scale& scale : std::span(job.scales, job.count)) {
    const Plane image{job.pixels + scale.offset, scale.stride};
    const Tap* taps = job.taps + scale.first_tap;
    for (int y = 0; y < scale.height; ++y) {
      for (int x = 0; x < scale.width; ++x)
        image.row(y)[x] = shrunken_pixel(job.levels, taps[x], taps[scale.width + y]);
    }
  }
}

void ClassifyKernel::reference(const ClassifyJob& job) {
  for (int index = 0; index < job.scale_count; ++index) {
    const Scale& scale = job.scales[index];
    const Integrals integrals({job.pixels + scale.offset, scale.stride, scale.width, scale.height},
                              job.cascade->tilted);
    for (int row = 0; row < scale.rows; ++row) {
      for (int column = 0; column < scale.columns; ++column) {
        const Window window(*job.cascade, integrals, column * scale.step, row * scale.step);
        if (window.is_flat()) continue;
        const size_t passed = window.stages_passed();
        if (passed == job.cascade->stages.size()) job.add({index, row, column});
        if (passed == 0) ++column;  // as in OpenCV, the neighbour of a rejected window is not tried
      }
    }
  }
}

}  // namespace keen
