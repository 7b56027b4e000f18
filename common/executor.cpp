#include "common/executor.h"

#include <cstring>

namespace keen {

namespace {

void copy_rows(const gpu::Copy& copy, size_t begin, size_t end) {
  for (size_t y = begin; y < end; ++y) {
    std::memcpy(static_cast<uint8_t*>(copy.to) + static_cast<ptrdiff_t>(y * copy.to_stride),
                static_cast<const uint8_t*>(copy.from) + static_cast<ptrdiff_t>(y * copy.from_stride),
                copy.row_bytes);
  }
}

}  // namespace

gpu::Copy copy_between(const Plane& from, const Plane& to) {
  return {to.data,
          from.data,
          static_cast<size_t>(from.row_bytes()),
          static_cast<size_t>(from.height),
          static_cast<size_t>(to.stride),
          static_cast<size_t>(from.stride)};
}

void Executor::copy(const Plane& from, const Plane& to) const {
  if (from.bounds().empty()) return;
  const gpu::Copy rows = copy_between(from, to);
  if (on_gpu()) return stream().copy(rows);
  workers->split(from.height, rows_worth_a_thread(from.row_bytes()),
                 [&](int begin, int end) { copy_rows(rows, begin, end); });
}

void Executor::zero(void* memory, size_t bytes) const {
  if (on_gpu()) return stream().zero(memory, bytes);
  std::memset(memory, 0, bytes);
}

void Executor::upload(const gpu::Copy& copy, gpu::Transfer kind) const {
  if (!on_gpu()) return copy_rows(copy, 0, copy.rows);
  stream().copy(copy);
  stream().wait();
  streams->traffic->count(kind, copy.row_bytes * copy.rows);
}

}  // namespace keen
