// yunet-outputs SEED >random.onnx
// yunet-outputs MODEL WIDTH HEIGHT <rgbx >floats
// Writes the reference's outputs in the order of their names, before any sigmoid, for test_yunet.py.
#include <iostream>

#include "kernels/faces/model.h"
#include "tests/support/face_models.h"

int main(int count, char** words) try {
  using namespace keen;
  if (count == 2) return std::cout << test::random_yunet(std::stoi(words[1])), 0;
  if (count != 4) return 2;
  const Image image(std::stoi(words[2]), std::stoi(words[3]), 4);
  const Plane& picture = image.plane();
  for (int y = 0; y < picture.height; ++y) std::cin.read(picture.row<char>(y), picture.row_bytes());
  const FaceModel model = FaceModel::read(words[1]);
  const Executor executor = Executor::reference();
  DeviceArray<int16_t> activations, outputs;
  const auto [inputs, blocks] =
      PlacedConvNet(executor, model.network()).run(executor, {&picture, 1}, activations, outputs);
  for (const auto& [name, output] : model.network().outputs) {
    const Tensor& tensor = blocks[output.block];
    for (int cell = 0; cell < inputs[0].width(tensor.halvings) * inputs[0].height(tensor.halvings); ++cell) {
      for (const int16_t value : std::span(tensor.at(inputs[0], cell, 0) + output.first, output.channels)) {
        const float real = std::ldexp(static_cast<float>(value), -kActivationBits);
        std::cout.write(reinterpret_cast<const char*>(&real), sizeof real);
      }
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
