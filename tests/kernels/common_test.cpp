#include "common/aligned_bytes.h"
#include "common/gpu/free_memory.h"
#include "common/number_table.h"
#include "common/resources.h"
#include "common/simd_level.h"
#include "common/text.h"
#include "kernels/lattice/lattice.h"
#include "kernels/resample/cubic.h"
#include "kernels/resample/cubic_warp.h"
#include "tests/support/errors.h"
#include "tests/support/temporary.h"

namespace keen::test {
namespace {

using namespace std::string_view_literals;

TEST(AlignedBytes, LargePlanesStartApartWithinAHugePage) {
  constexpr size_t kSize = 3 << 20;
  AlignedBytes planes[4];
  std::vector<int64_t> places;
  for (AlignedBytes& plane : planes) {
    const uint8_t* bytes = plane.reserve(kSize);
    EXPECT_EQ(std::count(bytes, bytes + kSize, 0), kSize);
    const auto place = static_cast<int64_t>(reinterpret_cast<uintptr_t>(bytes) % (1 << 20));
    EXPECT_EQ(place % 64, 0);
    for (const int64_t other : places) EXPECT_GT(std::abs(place - other), 4096);
    places.push_back(place);
  }
}

TEST(NumberTable, ReadsTextAsPeopleSaveIt) {
  const NumberTable expected{3, 2, {1, -2, 0.5, 4, 5, 60}};
  for (const std::string_view text :
       {"1 -2 0.5; 4 5 60"sv, "1,-2,.5;4,5,6e1;"sv, "1\t-2\t1/2\r\n4\t+5\t60\r\n\r\n"sv,
        "\xEF\xBB\xBF 1, -2, 0.5\n4, 5, 60"sv, "[[1, -2, 0.5],\n [4, 5,\n 60]]"sv, "[1 -2 0.5; 4 5 60]"sv,
        "{{1,-2,0.5},{4,5,60}}"sv, "sep=;\n1;-2;0.5\n4;5;60\n;;\n"sv,
        "# title\r\"1\",\"-2\",\"0.5\"\r4,5,60 # last"sv,
        "1 \xE2\x88\x92"
        "2 0.5;\n4 5 60;\n"sv}) {
    EXPECT_EQ(parse_number_table(text, "kernel"), expected) << text;
  }
}

TEST(NumberTable, NamesTheRowAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"1 2 3; 4 5", "row 2: has 2 values, but row 1 has 3"},
      {"1 2; 3 x", "row 2: \"x\" is not a number"},
      {"1 nan", "row 1: \"nan\" is not a finite"},
      {"1 2; 1e999 0", "row 2: \"1e999\" is not a finite"},
      {"1/0", "not a finite"},
      {"0,5 1,5", "row 1: \"0,5\" is ambiguous"},
      {"0,5;1\n1;2", "row 1: \"0,5\" is ambiguous"},
      {"1,,2", "a value is missing"},
      {"0,(1),0\n(1),5,(1)", "row 1: some numbers are in brackets"},
      {"[[1 2]", "brackets"}};
  for (const auto& one : cases) {
    EXPECT_THAT(error_of([&] { parse_number_table(one.first, "kernel"); }), HasSubstr(one.second));
  }
}

TEST(LatticeText, ReadsVectorsAndRefusesNonsense) {
  EXPECT_EQ(parse_lattice("9.5 0.25; 0 7"), (Lattice{{9.5, 0.25}, {0, 7}}));
  EXPECT_TRUE(parse_lattice("0 0; 3 4").stripes());
  EXPECT_TRUE(parse_lattice("0 0; 0 0").empty());
  EXPECT_TRUE(parse_lattice(" ").empty());
  EXPECT_THAT(error_of([] { parse_lattice("1 2 3"); }), HasSubstr("ax ay; bx by"));
  EXPECT_THAT(error_of([] { parse_lattice("4 4; 8 8"); }), HasSubstr("parallel"));
  EXPECT_THAT(error_of([] { parse_lattice("1 0"); }), HasSubstr("outside the range"));
}

TEST(LatticeBasis, IsReducedAndCompared) {
  EXPECT_EQ(canonical({{-30, -7}, {10, 0}}), (Lattice{{10, 0}, {0, 7}}));
  EXPECT_TRUE(same_lattice({{10, 0}, {0, 7}}, {{10.1, 7}, {0, -7.05}}));
  EXPECT_FALSE(same_lattice({{10, 0}, {0, 7}}, {{20, 0}, {0, 7}}));
}

TEST(NaturalOrder, CountsAndIgnoresCase) {
  const std::vector<std::string> sorted{"a", "a02.png", "a2.png", "A10.PNG", "a99999999999999999999999.png",
                                        "b1"};
  std::vector<std::string> names(sorted.rbegin(), sorted.rend());
  std::sort(names.begin(), names.end(), natural_less);
  EXPECT_EQ(names, sorted);
}

TEST(MemoryLimit, IsTheTightestOfTheGroupsAboveTheProcess) {
  const TemporaryFolder root;
  EXPECT_EQ(control_group_memory(root / ""), SIZE_MAX);
  root.write("proc/self/cgroup", "4:cpu:/other\n0::/system.slice/line.service\n");
  root.write("sys/fs/cgroup/system.slice/line.service/memory.max", "max\n");
  root.write("sys/fs/cgroup/other/memory.max", "1\n");
  EXPECT_EQ(control_group_memory(root / ""), SIZE_MAX);
  root.write("sys/fs/cgroup/system.slice/memory.max", "5000\n");
  EXPECT_EQ(control_group_memory(root / ""), 5000U);
  root.write("proc/self/cgroup", "7:memory:/docker/abc\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n");
  EXPECT_EQ(control_group_memory(root / ""), 700U);
}

TEST(SharedMemory, CountsThePageCacheAndNotSwap) {
  const TemporaryFolder root;
  const std::string meminfo = root.write(
      "meminfo", "MemTotal:  8000 kB\nMemFree:  100 kB\nMemAvailable:  6000 kB\nSwapFree:  4000 kB\n");
  EXPECT_EQ(gpu::free_shared_bytes(102'400, meminfo), 6'144'000U);
  EXPECT_EQ(gpu::free_shared_bytes(7'000'000, meminfo), 7'000'000U);
  EXPECT_EQ(gpu::free_shared_bytes(5, root / "none"), 5U);
}

TEST(CoreLimit, IsTheTightestQuotaRoundedUp) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/pods/line\n");
  root.write("sys/fs/cgroup/pods/line/cpu.max", "max 100000\n");
  EXPECT_EQ(control_group_cores(root / ""), INT_MAX);
  root.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(control_group_cores(root / ""), 3);
  root.write("proc/self/cgroup", "3:cpuset:/a\n2:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(control_group_cores(root / ""), INT_MAX);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(control_group_cores(root / ""), 1);
}

TEST(SimdCap, LowersTheLevelOrSaysWhyNot) {
  EXPECT_THAT(best_simd_level("SSE4"), testing::AnyOf(SimdLevel::sse4, SimdLevel::neon));
  for (const SimdLevel level : supported_simd_levels()) EXPECT_EQ(best_simd_level(name_of(level)), level);
  EXPECT_EQ(best_simd_level(""), supported_simd_levels().back());
  EXPECT_THAT(error_of([] { best_simd_level("mmx"); }), HasSubstr("sse4, avx2 or avx512"));
}

TEST(Affine, KeepsAnyAngleScaleAndStrain) {
  for (int degrees = -175; degrees < 180; degrees += 25) {
    const Vec2 axis{std::cos(degrees * std::numbers::pi / 180), std::sin(degrees * std::numbers::pi / 180)};
    const AffineMap similarity = AffineMap::of({3, -4}, axis * 1.25);
    EXPECT_NEAR(similarity.degrees(), degrees, 1e-9);
    EXPECT_NEAR(similarity.scale(), 1.25, 1e-12);
    const AffineMap strained = AffineMap::of({3, -4}, axis, {0.02, -0.01, 0.03});
    EXPECT_NEAR(strained.degrees(), degrees, 1e-9);
    EXPECT_THAT(strained.strain(), testing::Pointwise(testing::DoubleNear(1e-12), {0.02, -0.01, 0.03}));
    EXPECT_LT((strained.inverse().after(strained)({7, 9}) - Vec2{7, 9}).length(), 1e-12);
  }
}

TEST(Cubic, TheWarpsWeightsAreThoseInFloatingPoint) {
  for (int offset = 0; offset < 256; ++offset) {
    for (size_t i = 0; i < 4; ++i)
      EXPECT_NEAR(WarpJob::weights_at(offset)[i], 32768 * cubic_weights(offset / 256.0)[i], 3) << offset;
  }
}

}  // namespace
}  // namespace keen::test
