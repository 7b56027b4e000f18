// Every kernel on one core at 1080p, beside OpenCV, IPP and a plain copy.
#include <opencv2/imgproc.hpp>
#include <opencv2/objdetect.hpp>
#include <opencv2/video/tracking.hpp>
#if CV_VERSION_MAJOR >= 5
#include <opencv2/features.hpp>
#include <opencv2/xobjdetect.hpp>
#endif

#include "tests/bench/cases.h"
#include "tests/bench/ipp_routes.h"
#include "tests/bench/vision.h"
#include "tests/support/opencv.h"

namespace keen::bench {
namespace {

using Kind = Case::Kind;
using test::mat_of;
constexpr int kWidth = 1920, kHeight = 1080;

Work opencv_window(const Case& what) {
  if (what.kind == Kind::median && what.bits > 8 && what.size > 5) return nullptr;
  const cv::Mat weights = cv::Mat(dense_weights(what), true).reshape(1, what.size);
  const cv::Size size(what.size, what.size);
  return [=](const Plane& from, const Plane& to) {
    const cv::Mat source = mat_of(from);
    cv::Mat target = mat_of(to);
    if (what.kind == Kind::median) cv::medianBlur(source, target, what.size);
    if (what.convolves()) cv::filter2D(source, target, -1, weights, {-1, -1}, 0, cv::BORDER_REPLICATE);
    if (what.kind == Kind::gaussian) cv::GaussianBlur(source, target, size, 0, 0, cv::BORDER_REPLICATE);
    if (what.kind == Kind::box) cv::blur(source, target, size, {-1, -1}, cv::BORDER_REPLICATE);
  };
}

/// Inspection has no peer, and is set beside the bare difference.
Work opencv_work(const Case& what) {
  if (what.size != 0) return opencv_window(what);
  const cv::Mat across = cv::Mat(pitch_weights(kPitchX), true).t();
  const cv::Mat down(pitch_weights(kPitchY), true);
  return [=, spare = std::make_shared<cv::Mat>()](const Plane& from, const Plane& to) {
    const cv::Mat source = mat_of(from);
    cv::Mat target = mat_of(to);
    const auto difference = [&](const cv::Mat& weights, cv::Mat& result) {
      cv::filter2D(source, result, -1, weights, {-1, -1}, 0, cv::BORDER_REPLICATE);
      cv::absdiff(source, result, result);
    };
    difference(what.kind == Kind::pitch_y ? down : across, target);
    if (what.kind == Kind::pitch_xy) {
      difference(down, *spare);
      cv::min(target, *spare, target);
    }
  };
}

/// Like keen, OpenCV builds one pyramid a frame, and keeps it for the next.
Timed opencv_flow(const VisionCase& what) {
  std::vector<cv::Point2f> starts;
  for (const Point point : what.grid()) starts.emplace_back(point.x, point.y);
  const cv::Size window(what.settings.window, what.settings.window);
  const int top = what.settings.levels - 1;
  std::array<std::vector<cv::Mat>, 2> pyramids;
  for (const int i : {0, 1})
    cv::buildOpticalFlowPyramid(mat_of(what.frames()[i].plane()), pyramids[i], window, top);
  return wall_clock([=, turn = 0]() mutable {
    turn ^= 1;
    cv::buildOpticalFlowPyramid(mat_of(what.frames()[turn].plane()), pyramids[turn], window, top);
    std::vector<cv::Point2f> ends;
    std::vector<uint8_t> found;
    cv::calcOpticalFlowPyrLK(pyramids[turn ^ 1], pyramids[turn], starts, ends, found, cv::noArray(), window,
                             top);
  });
}

Timed opencv_vision(const VisionCase& what) {
  if (what.kind == VisionCase::Kind::flow) return opencv_flow(what);
  const cv::Mat frame = mat_of(what.frames()[0].plane());
  if (what.kind == VisionCase::Kind::corners) {
    return wall_clock([=] {
      std::vector<cv::Point2f> corners;
      cv::goodFeaturesToTrack(frame, corners, 1000, 0.01, 8);
    });
  }
  return wall_clock([=, classifier = cv::CascadeClassifier(what.profile)]() mutable {
    std::vector<cv::Rect> boxes;
    classifier.detectMultiScale(frame, boxes, 1.25, 3, 0, {30, 30});
  });
}

}  // namespace
}  // namespace keen::bench

int main(int argc, char** argv) {
  using namespace keen;
  using namespace keen::bench;
  cv::setNumThreads(0);
  const Executor executor = Executor::cpu(default_simd_level(), 1);
  std::printf("%s, OpenCV %s\n", executor.name(), CV_VERSION);
#if KEEN_HAVE_IPP
  std::printf("%s\n", ipp_version().c_str());
#endif
  for (const Case& what : all_cases()) {
    const auto column = [&](const char* name, const Work& work) {
      if (work) add(what.name(), name, [=] { return on_host(what, kWidth, kHeight, work); });
    };
    column("keen", keen_work(what, executor));
    column("copy", [=](const Plane& source, const Plane& target) { executor.copy(source, target); });
    column("OpenCV", opencv_work(what));
#if KEEN_HAVE_IPP
    for (const Route& route : ipp_routes(what, kWidth, kHeight)) column(route.name, route.work);
#endif
  }
  for (const VisionCase& what : vision_cases()) {
    add(what.name, "keen", [=] { return what.keen(executor); });
    if (what.kind != VisionCase::Kind::tracker) add(what.name, "OpenCV", [=] { return opencv_vision(what); });
  }
  return run(argc, argv);
}
