// The graph's nodes are taken in order. Each value is known by what it would take to make it, until a
// depthwise convolution completes a block.
#include "kernels/network/onnx.h"

#include <onnx/onnx_pb.h>

#include <cstring>

#include "common/error.h"

namespace keen {
namespace {

/// YuNet has about 200.
constexpr int kMaxNodes = 2000;

using Numbers = std::vector<int64_t>;

struct Value {
  enum Kind {
    picture,
    stem,        ///< before its ReLU
    tensor,      ///< that a block can read
    enlarged,    ///< a tensor at twice its size
    pointwise,   ///< the first half of a block
    transposed,  ///< with its channels last, as outputs are
    shape        ///< or any other constant
  };

  Kind kind = picture;
  ConvNet::Block block;   ///< as far as it is known, the one that would read this
  ConvNet::Output place;  ///< its channels; and if it is just as a block made it, that block
  bool is_fresh = false;  ///< it is just as a block made it
};

class GraphReader {
 public:
  explicit GraphReader(const onnx::GraphProto& graph) {
    for (const onnx::TensorProto& tensor : graph.initializer()) add_constant(tensor.name(), tensor);
    for (const onnx::ValueInfoProto& input : graph.input()) values_.try_emplace(input.name());
    for (const onnx::NodeProto& node : graph.node()) {
      for (const std::string& input : node.input()) ++readers_[input];
    }
    for (const onnx::ValueInfoProto& output : graph.output()) ++readers_[output.name()];
    for (const onnx::NodeProto& node : graph.node()) {
      node_ = &node;
      require(node.output_size() == 1, "one output");
      values_[node.output(0)] = result();
    }
    for (const onnx::ValueInfoProto& output : graph.output()) {
      const auto found = values_.find(output.name());
      if (found == values_.end() || found->second.kind != Value::transposed)
        throw Error(Fault::decode, "its output \"", output.name(), "\" is not one of YuNet's kind");
      network.outputs[output.name()] = found->second.place;
    }
  }

  ConvNet network;

 private:
  Value result() {
    const std::string& type = node_->op_type();
    if (type == "Conv") return convolved();
    if (type == "Relu") return rectified();
    if (type == "MaxPool") return pooled();
    if (type == "Resize") return enlarged();
    if (type == "Add") return added();
    if (type == "Transpose" || type == "Reshape" || type == "Sigmoid") return as_output();
    if (const auto* value = attribute("value"); value && type == "Constant")
      add_constant(node_->output(0), value->t());
    // These work out a shape for Reshape or Resize, which the picture's own size replaces.
    if (type == "Shape" || type == "Constant") return {Value::shape};
    if (type == "Gather" || type == "Unsqueeze" || type == "Concat") {
      for (int i = 0; i < node_->input_size(); ++i) require(input(i).kind == Value::shape, "shapes");
      return {Value::shape};
    }
    throw Error(Fault::decode, "the operator ", type, " is not supported");
  }

  Value convolved() {
    Value value = input(0);
    const Numbers shape(constant(1).dims().begin(), constant(1).dims().end());
    require(
        shape.size() == 4 &&
            std::ranges::all_of(shape, [](int64_t size) { return size > 0 && size <= kMaxBlockChannels; }),
        "up to 64 channels");
    const auto outputs = static_cast<int>(shape[0]),
               inputs = static_cast<int>(shape[1] * shape[2] * shape[3]);
    const ConvNet::Convolution layer{inputs, floats(1, outputs * inputs),
                                     has_input(2) ? floats(2, outputs) : std::vector<float>(outputs)};
    const auto is = [&](int64_t channels, int64_t side, int64_t stride, int64_t groups) {
      return shape == Numbers{outputs, channels, side, side} && has("strides", stride, 1) &&
             has("pads", side / 2, 0) && has("dilations", 1, 1) && has("group", groups, 1) &&
             text("auto_pad", "NOTSET") == "NOTSET";
    };
    if (value.kind == Value::picture) {
      require(is(3, 3, 2, 1) && outputs <= kMinChannels && network.stem.outputs() == 0,
              "one 3x3 window on the picture, with a stride of 2 and up to 16 channels");
      network.stem = layer;
      return {Value::stem, {.halvings = 1}, {.channels = outputs}};
    }
    if (value.kind == Value::tensor && is(value.place.channels, 1, 1, 1)) {
      value.block.pointwise = layer;
      return {Value::pointwise, value.block};
    }
    require(
        value.kind == Value::pointwise && is(1, 3, 1, outputs) && outputs == value.block.pointwise.outputs(),
        "a 1x1 window followed by a depthwise 3x3");
    value.block.depthwise = layer;
    const ConvNet::Output place = add_block(value.block);
    return {Value::tensor, {.source = {place.block}, .halvings = value.block.halvings}, place, true};
  }

  /// Narrow blocks with one source, such as a detector's heads, become one.
  ConvNet::Output add_block(const ConvNet::Block& block) {
    const int channels = block.depthwise.outputs();
    for (int index = 0; ConvNet::Block & other : network.blocks) {
      if (const int first = other.depthwise.outputs(); other.source == block.source &&
                                                       other.coarse == block.coarse && !other.has_relu &&
                                                       first + channels <= kMinChannels) {
        for (const auto layer : {&ConvNet::Block::pointwise, &ConvNet::Block::depthwise}) {
          std::ranges::copy((block.*layer).weights, std::back_inserter((other.*layer).weights));
          std::ranges::copy((block.*layer).biases, std::back_inserter((other.*layer).biases));
        }
        return {index, first, channels};
      }
      ++index;
    }
    network.blocks.push_back(block);
    return {static_cast<int>(network.blocks.size()) - 1, 0, channels};
  }

  Value rectified() {
    Value value = input(0);
    require(readers_[node_->input(0)] == 1 && (value.kind == Value::stem || is_whole_block(value)),
            "a convolution's only use");
    if (value.kind != Value::stem) network.blocks[value.place.block].has_relu = true;
    value.kind = Value::tensor;
    return value;
  }

  Value pooled() {
    Value value = input(0);
    require(is_whole_block(value) && has("kernel_shape", 2, 0) && has("strides", 2, 1) && has("pads", 0, 0) &&
                value.block.halvings < kMaxHalvings,
            "2x2 windows after a convolution, up to a stride of 32");
    value.block.source.is_pooled = true, value.is_fresh = false;
    ++value.block.halvings;
    return value;
  }

  /// Its factor shows in what it is added to.
  Value enlarged() {
    Value value = input(0);
    require(is_plain_tensor(value) && text("mode", "nearest") == "nearest", "the nearest neighbour");
    value.kind = Value::enlarged, value.is_fresh = false;
    return value;
  }

  Value added() {
    Value fine = input(0), coarse = input(1);
    if (fine.kind == Value::enlarged) std::swap(fine, coarse);
    require(is_plain_tensor(fine) && coarse.kind == Value::enlarged &&
                coarse.block.halvings == fine.block.halvings + 1 &&
                coarse.place.channels == fine.place.channels,
            "a map and one that Resize has doubled");
    fine.block.coarse = coarse.block.source, fine.is_fresh = false;
    return fine;
  }

  Value as_output() {
    Value value = input(0);
    const std::string& type = node_->op_type();
    if (type == "Transpose") {
      require(value.is_fresh && numbers("perm") == Numbers{0, 2, 3, 1}, "putting an output's channels last");
      value.kind = Value::transposed, value.is_fresh = false;
    }
    require(value.kind == Value::transposed && !(type == "Sigmoid" && value.place.has_sigmoid), "an output");
    value.place.has_sigmoid |= type == "Sigmoid";
    return value;
  }

  bool is_whole_block(const Value& value) const {
    return value.is_fresh && value.place.channels == network.blocks[value.place.block].depthwise.outputs();
  }
  static bool is_plain_tensor(const Value& value) {
    return value.kind == Value::tensor && value.block.source.block >= 0 && !value.block.coarse;
  }

  void require(bool holds, const char* use) const {
    if (!holds) {
      throw Error(Fault::decode, "the operator ", node_->op_type(), " is supported only for ", use,
                  ", which the node of \"", node_->output_size() > 0 ? node_->output(0) : node_->name(),
                  "\" is not");
    }
  }

  void add_constant(const std::string& name, const onnx::TensorProto& tensor) {
    constants_[name] = &tensor;
    values_[name] = {Value::shape};
  }
  bool has_input(int index) const { return index < node_->input_size() && !node_->input(index).empty(); }
  const Value& input(int index) const {
    require(has_input(index) && values_.contains(node_->input(index)), "inputs that earlier nodes have made");
    const Value& value = values_.at(node_->input(index));
    require(value.kind != Value::tensor || value.place.first == 0 || node_->op_type() == "Transpose" ||
                node_->op_type() == "Shape",
            "maps of over 8 channels");
    return value;
  }
  const onnx::TensorProto& constant(int index) const {
    require(has_input(index) && constants_.contains(node_->input(index)), "constant weights");
    return *constants_.at(node_->input(index));
  }
  std::vector<float> floats(int index, int count) const {
    const onnx::TensorProto& tensor = constant(index);
    std::vector<float> values(tensor.float_data().begin(), tensor.float_data().end());
    if (const std::string& bytes = tensor.raw_data(); bytes.size() == count * sizeof(float)) {
      values.resize(count);
      std::memcpy(values.data(), bytes.data(), bytes.size());
    }
    require(tensor.data_type() == onnx::TensorProto::FLOAT && std::ssize(values) == count &&
                std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
            "finite 32-bit floats in the file itself");
    return values;
  }

  const onnx::AttributeProto* attribute(std::string_view name) const {
    for (const onnx::AttributeProto& own : node_->attribute()) {
      if (own.name() == name) return &own;
    }
    return nullptr;
  }
  Numbers numbers(std::string_view name) const {
    const onnx::AttributeProto* own = attribute(name);
    return !own           ? Numbers{}
           : own->has_i() ? Numbers{own->i()}
                          : Numbers(own->ints().begin(), own->ints().end());
  }
  /// Whether all of an attribute's numbers are that one.
  bool has(std::string_view name, int64_t wanted, int64_t by_default) const {
    const Numbers own = numbers(name);
    return own.empty() ? wanted == by_default : std::ranges::count(own, wanted) == std::ssize(own);
  }
  std::string text(std::string_view name, const char* by_default) const {
    return attribute(name) ? attribute(name)->s() : by_default;
  }

  const onnx::NodeProto* node_ = nullptr;
  std::map<std::string, Value> values_;
  std::map<std::string, const onnx::TensorProto*> constants_;
  std::map<std::string, int> readers_;
};

}  // namespace

bool has_onnx() { return true; }

ConvNet parse_onnx(std::string_view bytes) {
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || model.graph().output_size() == 0)
    throw Error(Fault::decode, "it is damaged, or is not an ONNX file");
  if (model.graph().node_size() > kMaxNodes) throw Error(Fault::decode, "it has over ", kMaxNodes, " nodes");
  return GraphReader(model.graph()).network;
}

}  // namespace keen
