#include <strings.h>
#include <charconv>
#include <cstring>

#include <filesystem>
#include <pugixml.hpp>
#include <set>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "kernels/cascade/model.h"

namespace keen {
namespace {

using Xml = pugi::xml_node;

/// OpenCV takes this off every stage's threshold, since the files hold rounded sums.
constexpr float kStageSlack = 1e-5F;

std::vector<Xml> items_of(Xml list) { return {list.children("_").begin(), list.children("_").end()}; }

std::vector<std::string_view> words_of(Xml element) {
  constexpr const char* kSpace = " \t\r\n";
  std::vector<std::string_view> words;
  for (const Xml part : element.children()) {
    const char* text = part.value();
    while (*(text += std::strspn(text, kSpace)) != '\0') {
      words.emplace_back(text, std::strcspn(text, kSpace));
      text += words.back().size();
    }
  }
  return words;
}

class CascadeParser {
 public:
  explicit CascadeParser(std::string name) : name_(std::move(name)) {}

  Cascade parse(std::string_view xml) {
    pugi::xml_document document;
    if (const pugi::xml_parse_result read = document.load_buffer(xml.data(), xml.size()); !read)
      fail("it is not whole XML (", read.description(), " at byte ", read.offset, ")");
    const Xml root =
        document.child("opencv_storage").find_child([](Xml part) { return part.child("stages"); });
    if (!root) fail("it has no <opencv_storage> with <stages>, so it is no OpenCV cascade");
    const bool old = !root.child("featureType") && root.child("size");
    old ? read_old_header(root) : read_header(root);
    const std::vector<Xml> stages = items_of(root.child("stages"));
    if (stages.empty() || std::ssize(stages) > kMaxStages)
      fail("it has ", stages.size(), " stages; the limits are 1 and ", kMaxStages);
    if (root.child("stageNum") && whole(root, "stageNum") != std::ssize(stages))
      fail("<stageNum> says ", whole(root, "stageNum"), ", but there are ", stages.size(), " stages");
    for (const Xml stage : stages) read_stage(stage, old);
    place_.clear();
    const int max_area = kMaxCascadeArea / (cascade_.tilted ? 2 : 1);
    if (cascade_.width * cascade_.height > max_area)
      fail("its window of ", cascade_.width, "x", cascade_.height, " is past the limit of ", max_area,
           " pixels");
    return std::move(cascade_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw Error(Fault::decode, name_, ": ", place_, parts...);
  }

  Xml required(Xml parent, const char* name) const {
    if (!parent.child(name)) fail("<", name, "> is missing");
    return parent.child(name);
  }

  std::vector<double> numbers_of(Xml element) const {
    std::vector<double> numbers;
    for (std::string_view word : words_of(element)) {
      if (word.starts_with('+')) word.remove_prefix(1);
      double number = 0;
      const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
      if (error != std::errc() || end != word.end() || !(std::abs(number) < 1e10))
        fail("\"", word.substr(0, 40), "\" in <", element.name(), "> is not a number under 1e10");
      numbers.push_back(number);
    }
    return numbers;
  }

  std::vector<double> numbers_of(Xml element, size_t count) const {
    std::vector<double> numbers = numbers_of(element);
    if (numbers.size() != count) fail("<", element.name(), "> has ", numbers.size(), " numbers, not ", count);
    return numbers;
  }

  int whole(double number) const {
    if (number != std::floor(number) || std::abs(number) > 1e8)
      fail(number, " is not a whole number in range");
    return static_cast<int>(number);
  }
  int whole(Xml parent, const char* name) const { return whole(numbers_of(required(parent, name), 1)[0]); }
  float real(Xml parent, const char* name) const {
    return static_cast<float>(numbers_of(required(parent, name), 1)[0]);
  }
  std::string word(Xml parent, const char* name) const {
    const auto words = words_of(required(parent, name));
    return words.size() == 1 ? lower_case(words[0].substr(0, 40)) : "";
  }

  void set_window(int width, int height) {
    if (std::min(width, height) < 3 || std::max(width, height) > kMaxCascadeSide)
      fail("its window is ", width, "x", height, "; each side must be 3 to ", kMaxCascadeSide);
    cascade_.width = width;
    cascade_.height = height;
  }

  void read_old_header(Xml root) {
    const std::vector<double> size = numbers_of(root.child("size"), 2);
    set_window(whole(size[0]), whole(size[1]));
  }

  void read_header(Xml root) {
    if (word(root, "stageType") != "boost") fail("<stageType> must be BOOST");
    const std::string type = word(root, "featureType");
    if (type != "haar" && type != "lbp") fail("<featureType> is \"", type, "\"; only HAAR and LBP are read");
    cascade_.lbp = type == "lbp";
    set_window(whole(root, "width"), whole(root, "height"));
    for (const Xml feature : items_of(required(root, "features"))) {
      place_ = text_of("feature ", features_.size(), ": ");
      features_.push_back(cascade_.lbp ? lbp_feature(feature) : haar_feature(feature));
    }
    place_.clear();
  }

  /// `coverage` is what the rectangle covers, once it is turned or repeated.
  template <class Coverage>
  Rect checked_rect(const std::vector<double>& numbers, Coverage coverage) const {
    const Rect r{whole(numbers[0]), whole(numbers[1]), whole(numbers[2]), whole(numbers[3])};
    if (r.empty() || intersection(coverage(r), {0, 0, cascade_.width, cascade_.height}) != coverage(r)) {
      fail("the rectangle ", r.x, " ", r.y, " ", r.width, " ", r.height, " is empty or leaves the window of ",
           cascade_.width, "x", cascade_.height);
    }
    return r;
  }

  CascadeFeature lbp_feature(Xml element) const {
    const auto coverage = [](const Rect& r) { return Rect{r.x, r.y, 3 * r.width, 3 * r.height}; };
    return {{checked_rect(numbers_of(required(element, "rect"), 4), coverage)}};
  }

  CascadeFeature haar_feature(Xml element) {
    CascadeFeature feature{.tilted = element.child("tilted") && whole(element, "tilted") != 0};
    cascade_.tilted |= feature.tilted;
    const auto coverage = [&](const Rect& r) {
      return feature.tilted ? Rect{r.x - r.height, r.y, r.width + r.height, r.width + r.height} : r;
    };
    const std::vector<Xml> rects = items_of(required(element, "rects"));
    if (rects.empty() || rects.size() > 3) fail("it has ", rects.size(), " rectangles, not 1 to 3");
    for (size_t i = 0; i < rects.size(); ++i) {
      const std::vector<double> numbers = numbers_of(rects[i], 5);
      feature.rects[i] = checked_rect(numbers, coverage);
      feature.weights[i] = static_cast<float>(numbers[4]);
    }
    return feature;
  }

  void read_stage(Xml element, bool old) {
    const auto index = std::ssize(cascade_.stages);
    place_ = text_of("stage ", index, ": ");
    if (old && ((element.child("next") && whole(element, "next") != -1) ||
                (element.child("parent") && whole(element, "parent") != index - 1))) {
      fail("its stages branch; only a chain of stages is read");
    }
    Stage stage{.threshold = real(element, old ? "stage_threshold" : "stageThreshold") - kStageSlack};
    const std::vector<Xml> trees = items_of(required(element, old ? "trees" : "weakClassifiers"));
    if (trees.empty()) fail("it has no classifiers");
    if (element.child("maxWeakCount") && whole(element, "maxWeakCount") != std::ssize(trees))
      fail("<maxWeakCount> says ", whole(element, "maxWeakCount"), ", but there are ", trees.size());
    for (const Xml tree : trees) {
      place_ = text_of("stage ", index, ", classifier ", stage.trees.size(), ": ");
      stage.trees.push_back(old ? old_tree(tree) : new_tree(tree));
    }
    cascade_.stages.push_back(std::move(stage));
  }

  std::vector<TreeNode> blank_tree(size_t nodes) {
    if (nodes == 0 || nodes > kMaxTreeNodes)
      fail("it has ", nodes, " nodes; the limits are 1 and ", kMaxTreeNodes);
    if ((nodes_ += nodes) > kMaxCascadeNodes)
      fail("the cascade is past the limit of ", kMaxCascadeNodes, " nodes");
    return std::vector<TreeNode>(nodes);
  }

  /// Only forward, so that every walk ends.
  int checked_link(int to, size_t from, size_t nodes) const {
    if (to <= static_cast<int>(from) || to >= static_cast<int>(nodes))
      fail("node ", from, " leads to node ", to, ", which is not a later one of its ", nodes);
    return to;
  }

  std::vector<TreeNode> new_tree(Xml element) {
    const std::vector<double> numbers = numbers_of(required(element, "internalNodes"));
    const size_t per_node = cascade_.lbp ? 11 : 4;
    if (numbers.size() % per_node != 0)
      fail("<internalNodes> has ", numbers.size(), " numbers, not a multiple of ", per_node);
    std::vector<TreeNode> tree = blank_tree(numbers.size() / per_node);
    const std::vector<double> leaves = numbers_of(required(element, "leafValues"), tree.size() + 1);
    for (size_t i = 0; i < tree.size(); ++i) {
      const double* own = &numbers[i * per_node];
      TreeNode& node = tree[i];
      for (const int side : {0, 1}) {
        const int link = whole(own[side]);
        if (link > 0) {
          node.next[side] = checked_link(link, i, tree.size());
        } else {
          if (-link >= std::ssize(leaves)) fail("there is no leaf ", -link, " among its ", leaves.size());
          node.vote[side] = static_cast<float>(leaves[-link]);
        }
      }
      const int feature = whole(own[2]);
      if (feature < 0 || feature >= std::ssize(features_))
        fail("there is no feature ", feature, " among the file's ", features_.size());
      node.feature = features_[feature];
      node.threshold = static_cast<float>(own[3]);
      for (size_t word = 0; cascade_.lbp && word < node.subset.size(); ++word) {
        const double bits = own[3 + word];
        if (bits != std::floor(bits) || bits < INT32_MIN || bits > UINT32_MAX) fail(bits, " is not 32 bits");
        node.subset[word] = static_cast<uint32_t>(static_cast<int64_t>(bits));
      }
    }
    return tree;
  }

  std::vector<TreeNode> old_tree(Xml element) {
    constexpr const char* kLinks[] = {"left_node", "right_node"};
    constexpr const char* kVotes[] = {"left_val", "right_val"};
    const std::vector<Xml> nodes = items_of(element);
    std::vector<TreeNode> tree = blank_tree(nodes.size());
    for (size_t i = 0; i < tree.size(); ++i) {
      tree[i].feature = haar_feature(required(nodes[i], "feature"));
      tree[i].threshold = real(nodes[i], "threshold");
      for (const int side : {0, 1}) {
        if (nodes[i].child(kLinks[side])) {
          tree[i].next[side] = checked_link(whole(nodes[i], kLinks[side]), i, tree.size());
        } else {
          tree[i].vote[side] = real(nodes[i], kVotes[side]);
        }
      }
    }
    return tree;
  }

  std::string name_, place_;
  Cascade cascade_;
  std::vector<CascadeFeature> features_;
  size_t nodes_ = 0;
};

}  // namespace

Cascade parse_cascade(std::string_view xml, const std::string& name) {
  return CascadeParser(name).parse(xml);
}

Cascade read_cascade(const std::string& path) {
  return parse_cascade(read_file(path, "profile", kMaxCascadeMebibytes), text_of("profile \"", path, "\""));
}

std::string find_cascade(const std::vector<std::string>& data_folders, const std::string& name) {
  std::set<std::string> known;
  for (const std::filesystem::path folder : data_folders) {
    for (const char* opencv : {"opencv4", "opencv", "OpenCV"}) {
      for (const std::string kind : {"haarcascade", "lbpcascade"}) {
        std::error_code ignored;
        for (const auto& file :
             std::filesystem::directory_iterator(folder / opencv / (kind + "s"), ignored)) {
          const std::string stem = file.path().stem(),
                            short_name = stem.starts_with(kind + "_") ? stem.substr(kind.size() + 1) : stem;
          for (const std::string& own : {short_name, stem, stem + ".xml"}) {
            if (strcasecmp(own.c_str(), name.c_str()) == 0) return file.path();
          }
          known.insert(known.contains(short_name) ? stem : short_name);
        }
      }
    }
  }
  std::string list;
  for (const std::string& own : known) list += " " + own;
  throw Error(
      Fault::not_found, "there is no file \"", name, "\", and no cascade of that name is installed; ",
      known.empty() ? "on Debian and Ubuntu they are in the package opencv-data" : "these are:" + list);
}

}  // namespace keen
