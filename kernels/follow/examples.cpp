#include "kernels/follow/examples.h"

#include "kernels/follow/tuning.h"

namespace keen {

void Examples::add(std::span<const float> vector, Random& random) {
  columns_.resize(vector.size() * capacity_);
  const int column = count_ < capacity_ ? count_++ : random.between(follow::kKeptExamples, capacity_ - 1);
  for (size_t i = 0; i < vector.size(); ++i) columns_[i * capacity_ + column] = vector[i];
}

Floats Examples::distances(const Executor& executor, const Floats& vectors, int count) const {
  Floats minimum(count, 1), products(static_cast<size_t>(capacity_) * count);
  if (empty()) return minimum;
  SmallKernel::run(executor, MatrixProduct{vectors.data(), columns_.data(), products.data(), count,
                                           static_cast<int>(vectors.size()) / count, capacity_});
  for (ptrdiff_t i = 0; i < count; ++i)
    minimum[i] = std::max(0.0F, 1 - std::ranges::max(std::span(&products[i * capacity_], count_)));
  return minimum;
}

}  // namespace keen
