#include "kernels/convolve/bytes.h"

namespace keen {

std::optional<ByteWeights> as_bytes(const DenseWeights& dense) {
  const DenseJob& job = dense.job;
  if (job.scaled_rows) return {};
  ByteWeights bytes{round_up(job.width, 4)};
  bytes.rows.resize(static_cast<size_t>(bytes.row_length) * job.height);
  int heaviest = 1;
  for (int y = 0; y < job.height; ++y) {
    // A lane sums the first two of every four taps, or the last two.
    int halves[2] = {};
    for (int x = 0; x < job.width; ++x) {
      const int weight = dense.at(x, y);
      if (magnitude(weight) > INT8_MAX) return {};
      bytes.rows[y * bytes.row_length + x] = static_cast<int8_t>(weight);
      bytes.total += weight;
      halves[x / 2 % 2] += magnitude(weight);
    }
    heaviest = std::max({heaviest, halves[0], halves[1]});
  }
  bytes.rows_in_words = INT16_MAX / UINT8_MAX / heaviest;
  return bytes;
}

}  // namespace keen
