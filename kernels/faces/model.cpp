#include "kernels/faces/model.h"

#include "common/error.h"
#include "common/file.h"
#include "kernels/faces/model_name.h"
#include "kernels/network/onnx.h"

namespace keen {
namespace {

/// YuNet's file has a third of one.
constexpr int kMaxMebibytes = 16;

double real(int16_t activation) { return std::ldexp(activation, -kActivationBits); }
double sigmoid(double value) { return 1 / (1 + std::exp(-value)); }

}  // namespace

FaceModel::FaceModel(ConvNet network) : network_(std::move(network)) {
  for (const int halvings : {3, 4, 5}) {
    const auto output = [&](const char* kind, int channels) {
      const std::string name = text_of(kind, "_", 1 << halvings);
      const auto found = network_.outputs.find(name);
      if (found == network_.outputs.end() || found->second.channels != channels ||
          found->second.has_sigmoid != (channels == 1) ||
          network_.blocks[found->second.block].halvings != halvings)
        throw Error(Fault::decode, "it lacks YuNet's output ", name);
      return found->second;
    };
    heads_.push_back({output("cls", 1), output("obj", 1), output("bbox", 4)});
  }
}

FaceModel FaceModel::read(const std::string& path) {
  require_onnx();
  const std::string file = path.empty() ? find_yunet() : path;
  if (file.empty()) throw missing_model(kYunet);
  const std::string bytes = read_file(file, "model", kMaxMebibytes);
  try {
    return FaceModel(parse_onnx(bytes));
  } catch (const Error& error) {
    throw Error(Fault::decode, "the model \"", file, "\" cannot be used: ", error.what());
  }
}

std::vector<FaceCandidate> FaceModel::candidates(const PlacedConvNet::Results& results, size_t input,
                                                 double threshold) const {
  const NetworkInput& own = results.inputs[input];
  // The confidence is the geometric mean of two probabilities, so neither is under its square.
  const double least = threshold * threshold;
  const auto min_logit =
      static_cast<int>(std::ldexp(std::log(least / (1 - least + 1e-9)), kActivationBits)) - 1;
  std::vector<FaceCandidate> found;
  for (const Head& head : heads_) {
    const Tensor& objects = results.blocks[head.object.block];
    const int width = own.width(objects.halvings), cells = width * own.height(objects.halvings);
    const int16_t* logit = objects.at(own, 0, 0) + head.object.first;
    for (int cell = 0; cell < cells; ++cell, logit += objects.channels) {
      if (*logit < min_logit) continue;
      const int x = cell % width, y = cell / width;
      const auto at = [&](const ConvNet::Output& output, int channel) {
        return real(results.blocks[output.block].at(own, x, y)[output.first + channel]);
      };
      const double confidence = std::sqrt(sigmoid(at(head.face, 0)) * sigmoid(real(*logit)));
      if (confidence < threshold) continue;
      // The network counts from the picture's corner, and not from its first pixel's centre.
      const double stride = 1 << objects.halvings;
      const auto side = [&](int channel) {
        return std::min<double>(std::exp(at(head.box, channel)) * stride, kMaxSide);
      };
      found.push_back({Vec2{x + at(head.box, 0), y + at(head.box, 1)} * stride - Vec2{0.5, 0.5},
                       {side(2), side(3)},
                       confidence});
    }
  }
  return found;
}

}  // namespace keen
