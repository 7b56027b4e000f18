#include "tests/support/face_models.h"

#include <onnx/onnx_pb.h>

#include <cmath>

#include "common/random.h"

namespace keen::test {
namespace {

using Numbers = std::vector<int64_t>;

class GraphWriter {
 public:
  GraphWriter(int seed, int channels) : random_(seed), is_fixed_(seed % 2 == 1) {
    model_.set_ir_version(6);
    model_.add_opset_import()->set_version(11);
    graph_.set_name("yunet");
    declare(*graph_.add_input(), "input");
    Map map = unit(relu(convolution({"input", 3}, 16, 3, 2, 1, 1.0 / 128)), 16);
    map = unit(unit(pooled(map), 16), std::min(is_fixed_ ? 32 : 64, channels));
    map = unit(unit(map, map.channels), channels);
    Map levels[3];
    for (Map& level : levels) level = map = unit(unit(pooled(map), channels), channels);
    for (int i = 2; i >= 0; --i) {
      map = unit(i == 2 ? levels[i] : Map{node("Add", {levels[i].name, doubled(map)}), channels}, channels);
      const Map shared = is_fixed_ ? map : unit(map, channels);
      for (const auto& [kind, outputs] : {std::pair{"cls_", 1}, {"obj_", 1}, {"bbox_", 4}, {"kps_", 10}})
        output(kind + std::to_string(8 << i),
               convolution(convolution(shared, outputs, 1), outputs, 3, 1, outputs));
    }
  }

  std::string bytes() const { return model_.SerializeAsString(); }

 private:
  struct Map {
    std::string name;
    int channels = 0;
  };

  static void declare(onnx::ValueInfoProto& value, const std::string& name) {
    value.set_name(name);
    value.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  }

  std::string node(const char* type, const std::vector<std::string>& inputs,
                   const std::vector<std::pair<const char*, Numbers>>& lists = {}) {
    last_ = graph_.add_node();
    last_->set_op_type(type);
    for (const std::string& input : inputs) last_->add_input(input);
    last_->add_output(std::to_string(graph_.node_size()));
    for (const auto& [name, numbers] : lists)
      attribute(name, onnx::AttributeProto::INTS).mutable_ints()->Add(numbers.begin(), numbers.end());
    return last_->output(0);
  }
  onnx::AttributeProto& attribute(const char* name, onnx::AttributeProto::AttributeType type) {
    onnx::AttributeProto& added = *last_->add_attribute();
    added.set_name(name), added.set_type(type);
    return added;
  }

  template <class T>
  std::string constant(const Numbers& shape, const std::vector<T>& values) {
    onnx::TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name("c" + std::to_string(graph_.initializer_size()));
    tensor.set_data_type(std::is_same_v<T, float> ? onnx::TensorProto::FLOAT : onnx::TensorProto::INT64);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    tensor.set_raw_data(std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)));
    return tensor.name();
  }
  std::string noise(const Numbers& shape, int count, double deviation) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(deviation * random_.normal_pair().first);
    return constant(shape, values);
  }

  Map convolution(const Map& source, int outputs, int side, int stride = 1, int groups = 1,
                  double gain = 1.1) {
    const int inputs = source.channels / groups * side * side;
    const std::string name = node(
        "Conv",
        {source.name,
         noise({outputs, source.channels / groups, side, side}, outputs * inputs, gain / std::sqrt(inputs)),
         noise({outputs}, outputs, 0.1)},
        {{"pads", Numbers(4, side / 2)}, {"strides", {stride, stride}}, {"kernel_shape", {side, side}}});
    attribute("group", onnx::AttributeProto::INT).set_i(groups);
    return {name, outputs};
  }
  Map relu(const Map& source) { return {node("Relu", {source.name}), source.channels}; }
  Map unit(const Map& source, int outputs) {
    return relu(convolution(convolution(source, outputs, 1), outputs, 3, 1, outputs));
  }
  Map pooled(const Map& source) {
    return {node("MaxPool", {source.name}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}}), source.channels};
  }
  std::string doubled(const Map& source) {
    return node("Resize", {source.name, constant<float>({0}, {}), constant<float>({4}, {1, 1, 2, 2})});
  }

  void output(const std::string& name, const Map& source) {
    std::string shape = constant<int64_t>({3}, {1, -1, source.channels});
    if (!is_fixed_) {
      const std::string batch = node("Gather", {node("Shape", {source.name}), constant<int64_t>({}, {0})});
      shape = node("Concat", {node("Unsqueeze", {batch}, {{"axes", {0}}}),
                              constant<int64_t>({2}, {-1, source.channels})});
      attribute("axis", onnx::AttributeProto::INT).set_i(0);
    }
    const std::string rows =
        node("Reshape", {node("Transpose", {source.name}, {{"perm", {0, 2, 3, 1}}}), shape});
    if (source.channels == 1) node("Sigmoid", {rows});
    last_->set_output(0, name);
    declare(*graph_.add_output(), name);
  }

  Random random_;
  bool is_fixed_;
  onnx::ModelProto model_;
  onnx::GraphProto& graph_ = *model_.mutable_graph();
  onnx::NodeProto* last_ = nullptr;
};

}  // namespace

std::string random_yunet(int seed, bool is_slim) { return GraphWriter(seed, is_slim ? 16 : 64).bytes(); }

}  // namespace keen::test
