#include "kernels/network/matmul.h"

#include <cassert>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>

extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int count);

namespace keen {
namespace {

/// Debian's oneDNN starts OpenMP threads of its own, which would fight ours for the cores.
class OneOpenMpThread {
 public:
  OneOpenMpThread() { omp_set_num_threads(1); }
  ~OneOpenMpThread() { omp_set_num_threads(before_); }
  OneOpenMpThread(const OneOpenMpThread&) = delete;
  OneOpenMpThread& operator=(const OneOpenMpThread&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace

struct Matmul::Packed {
  using Memory = dnnl::memory;
  using Type = Memory::data_type;

  explicit Packed(const MatmulShape& shape)
      : plain({shape.depth, shape.columns}, Type::s8, Memory::format_tag::ba) {
    // With oneDNN's own scratch memory, only the thread that made a primitive could run it.
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    const Memory::desc left({shape.rows, shape.depth}, Type::u8, Memory::format_tag::ab),
        right({shape.depth, shape.columns}, Type::s8, Memory::format_tag::any),
        product({shape.rows, shape.columns}, Type::s32, Memory::format_tag::ab);
#if DNNL_VERSION_MAJOR >= 3
    layouts = {engine, left, right, product, attributes};
#else
    layouts = {{left, right, product}, attributes, engine};
#endif
    matmul = dnnl::matmul(layouts);
    for (int i = 0; i < shape.batches; ++i) batches.emplace_back(layouts.weights_desc(), engine);
  }

  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  Memory::desc plain;
  dnnl::matmul::primitive_desc layouts;
  dnnl::matmul matmul;
  std::vector<Memory> batches;
};

int8_t* Matmul::prepare(const Executor& executor, const MatmulShape& shape) {
  assert(!executor.on_gpu() || (shape.rows | shape.columns | shape.depth) % kMatmulTile == 0);
  shape_ = shape;
  executor.zero(values_.resize(executor, shape.right_size()), shape.right_size());
  const OneOpenMpThread alone;
  packed_ = executor.on_simd() ? std::make_shared<Packed>(shape) : nullptr;
  return values_.data();
}

void Matmul::pack() {
  if (!packed_) return;
  const OneOpenMpThread alone;
  dnnl::stream stream(packed_->engine);
  for (int8_t* values = values_.data(); dnnl::memory & batch : packed_->batches) {
    dnnl::memory plain(packed_->plain, packed_->engine, values);
    dnnl::reorder(plain, batch).execute(stream, plain, batch);
    values += ptrdiff_t{shape_.columns} * shape_.depth;
  }
}

void Matmul::assign(const Executor& executor, const MatmulShape& shape, std::span<const int8_t> values) {
  assert(values.size() <= shape.right_size());
  executor.upload({prepare(executor, shape), values.data(), values.size()});
  pack();
  if (packed_) values_ = {};
}

void Matmul::multiply(const Executor& executor, const uint8_t* left, int32_t* product) const {
  if constexpr (kHaveCuda) {
    if (executor.on_gpu()) return multiply_on_gpu(executor, left, product);
  }
  const auto [rows, columns, depth, batches] = shape_;
  if (!packed_) {
    for (ptrdiff_t row = 0; row < ptrdiff_t{batches} * rows; ++row, left += depth) {
      for (int column = 0; column < columns; ++column)
        *product++ = std::inner_product(left, left + depth,
                                        values_.data() + (row / rows * columns + column) * depth, 0);
    }
    return;
  }
  const OneOpenMpThread alone;
  const auto& [engine, plain, layouts, matmul, rights] = *packed_;
  dnnl::stream stream(engine);
  const dnnl::memory scratch(layouts.scratchpad_desc(), engine);
  for (const dnnl::memory& right : rights) {
    matmul.execute(stream, {{DNNL_ARG_SRC, {layouts.src_desc(), engine, const_cast<uint8_t*>(left)}},
                            {DNNL_ARG_WEIGHTS, right},
                            {DNNL_ARG_DST, {layouts.dst_desc(), engine, product}},
                            {DNNL_ARG_SCRATCHPAD, scratch}});
    left += ptrdiff_t{rows} * depth;
    product += ptrdiff_t{rows} * columns;
  }
}

}  // namespace keen
