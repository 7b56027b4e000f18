// The references of tracking and detection against OpenCV.
#include <gtest/gtest.h>

#include <filesystem>
#include <opencv2/objdetect.hpp>
#include <opencv2/video/tracking.hpp>
#include <pugixml.hpp>
#include <set>

#include "kernels/cascade/detector.h"
#include "kernels/track/tracker.h"
#include "tests/support/executors.h"
#include "tests/support/one_at_a_time.h"
#include "tests/support/opencv.h"
#include "tests/support/pictures.h"

namespace keen::test {
namespace {

namespace fs = std::filesystem;

TEST(Oracle, CornersAndFlowAreThoseOfOpenCv) {
  const Texture texture(7);
  const Image first = picture_of(240, 180, texture), second = picture_of(240, 180, texture, {5.3, -3.6});
  OneAtATime<Tracker> tracker;
  const TrackSettings settings{{}, {100}};
  std::vector<cv::Point2f> starts, ends, corners;
  for (const Track& track : tracker.run(Executor::reference(), {first.plane()}, settings))
    starts.emplace_back(track.x, track.y);
  cv::goodFeaturesToTrack(mat_of(first.plane()), corners, 200, 0.01, 8);
  EXPECT_GE(std::count_if(starts.begin(), starts.end(),
                          [&](auto start) { return std::count(corners.begin(), corners.end(), start) == 1; }),
            90);
  std::vector<uint8_t> found;
  cv::calcOpticalFlowPyrLK(mat_of(first.plane()), mat_of(second.plane()), starts, ends, found, cv::noArray(),
                           {15, 15}, 3);
  int close = 0;
  for (const Track& track : tracker.run(Executor::reference(), {second.plane()}, settings))
    close += track.age == 1 && cv::norm(ends[track.id] - cv::Point2f(track.x, track.y)) < 0.1;
  EXPECT_GE(close, 90);
}

std::vector<std::string> installed_cascades() {
  std::vector<std::string> paths;
  for (const char* folder : {"/usr/share/opencv4/haarcascades", "/usr/share/opencv4/lbpcascades"}) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder, absent)) paths.push_back(entry.path());
  }
  return paths;
}

class InstalledCascade : public testing::TestWithParam<std::string> {
 protected:
  /// Returns how many boxes OpenCV finds.
  static size_t compare(const std::string& path, const Image& image, int min_neighbors) {
    using Boxes = std::multiset<std::array<int, 5>>;
    std::vector<cv::Rect> boxes;
    std::vector<int> counts;
    cv::CascadeClassifier(path).detectMultiScale(mat_of(image.plane()), boxes, counts, 1.25, min_neighbors);
    Boxes expected;
    for (size_t i = 0; i < boxes.size(); ++i)
      expected.insert({boxes[i].x, boxes[i].y, boxes[i].width, boxes[i].height, counts[i]});
    for (const Executor& executor : {Executor::reference(), one_core()}) {
      Boxes found;
      for (const auto& [box, count, turn] :
           OneAtATime<Detector>(read_cascade(path))
               .run(executor, {image.plane()}, {{1.25, 0, 0}, {}, min_neighbors}))
        found.insert({box.x, box.y, box.width, box.height, count});
      Boxes different;
      std::set_symmetric_difference(found.begin(), found.end(), expected.begin(), expected.end(),
                                    std::inserter(different, different.end()));
      EXPECT_LE(different.size(), expected.size() / 200) << executor.name() << " of " << expected.size();
    }
    return expected.size();
  }

  /// Generated pictures pass few whole cascades, but any two stages of one let windows through.
  static std::string with_two_stages(size_t part) {
    pugi::xml_document document;
    document.load_file(GetParam().c_str());
    pugi::xml_node root = document.document_element().first_child(), stages = root.child("stages");
    const std::vector<pugi::xml_node> all(stages.children("_").begin(), stages.children("_").end());
    const size_t first = (all.size() - 2) * part / 3;
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].child("parent").text() = static_cast<int>(i - first) - 1;
      if (i != first && i != first + 1) stages.remove_child(all[i]);
    }
    root.child("stageNum").text() = 2;
    std::string path = testing::TempDir() + "keen-stages-" + std::to_string(getpid()) + ".xml";
    document.save_file(path.c_str());
    return path;
  }
};
INSTANTIATE_TEST_SUITE_P(, InstalledCascade, testing::ValuesIn(installed_cascades()),
                         [](const auto& path) { return fs::path(path.param).stem().string(); });

TEST_P(InstalledCascade, FindsWhatOpenCvFinds) {
  const Texture texture(3, 4);
  const Image image = picture_of(201, 150, [&](Vec2 p) { return 2 * texture.at(p) - 100; });
  draw_face(image.plane(), {90, 30, 80, 80});
  size_t boxes = compare(GetParam(), image, 0);
  for (const int part : {0, 1, 2, 3}) {
    const std::string path = with_two_stages(part);
    boxes += compare(path, image, part % 2);
    fs::remove(path);
  }
  EXPECT_GT(boxes, 100U);
}

}  // namespace
}  // namespace keen::test
