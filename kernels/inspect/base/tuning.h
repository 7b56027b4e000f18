// The inspector's tuning constants. Those of the lattice search and of choosing neighbours stand with that
// code, in kernels/lattice/ and locate/lattice/.
#pragma once

#include <cstddef>

namespace keen {

// Scores.

/// Scores are counted in this many steps to one, up to a limit that leaves room for a layer's number.
inline constexpr int kScoreUnit = 32, kMaxScore = 0x3FFFF;
/// A Gaussian's deviation over its mean magnitude.
inline constexpr double kSigmaPerSize = 1.2533;
/// What a response at its detector's limit scores. Gaussian noise reaches that many sigmas in one pixel of
/// 10^10, or one 1080p frame in 6,000.
inline constexpr double kScoreAtLimit = 6.5;
/// Rounding alone gives noise of this share of a step, which a noiseless picture would not show.
inline constexpr double kRoundingNoise = 0.4;
/// A residual of this many sigmas is left out of what is measured of the whole frame.
inline constexpr double kOutlierSigmas = 3.2;
/// Limits follow each frame's own noise by up to this factor either way. Beyond it a frame is not the same
/// material, and the health monitor says so.
inline constexpr double kMaxNoiseChange = 2.5;

/// In a narrower or lower frame, too little lies clear of the rim to learn a texture or a part from.
inline constexpr int kMinLearntSide = 16;

// Calibration from one frame, which has only the peaks of its blocks to go by.

/// Blocks are this many pixels a side: enough of them for quantiles, and few are spoilt by one defect.
inline constexpr int kPeakBlock = 32;
/// The median, in sigmas, of the largest of a block's pixels under Gaussian noise.
inline constexpr double kUsualPixelPeak = 3.4;
/// A Gaussian field reaches sqrt(m^2 + this) sigmas as rarely as a pixel reaches the limit, if a usual block
/// peaks at m sigmas. That takes 30, and 2 ln 69 more because that many detectors share the risk.
inline constexpr double kGaussianTail = 38;
/// An exponential tail of peaks reaches a one-in-20,000 block at this many times the step from their median
/// to their 90th percentile.
inline constexpr double kTailSteps = 5;
/// A block that peaks this far above the quiet fifth of blocks holds a defect, and has no say.
inline constexpr double kSpoiltBlock = 2.5;
/// So does one whose mean residual is this many times the usual. Light and weave vary by under half of that.
inline constexpr double kSpoiltSize = 1.6;
/// No real material's tails raise a limit further above the Gaussian one. More means defects all over.
inline constexpr double kLongestTails = 3;
/// On rough material a streak is one thread, however many blocks it crosses. A frame holds too few threads to
/// show their tail.
inline constexpr double kStreakMargin = 2;
/// Its grain has glints and a direction, which lift points and lines by about a tenth. Spots average them
/// out.
inline constexpr double kGrainMargin = 1.1;
/// A sum of some 25 sizes has a skew of 0.2, which lengthens its tail at the limit by this much.
inline constexpr double kEnergyMargin = 1.2;
/// One frame does not show how the light and the material vary across later ones, so a wide stain must have
/// this many grey levels, and twice what that frame has.
inline constexpr int kFaintestStain = 14;
/// A texture is rough if the whitening filter leaves less than this share of it. Camera noise cannot be
/// predicted.
inline constexpr double kRoughTexture = 0.9;

// Teaching.

/// The frames that are kept of a long stream, and the memory that they may take.
inline constexpr int kMaxTaughtFrames = 48;
/// A frame that is added to a recipe then scores at most this share of the limit, so that its like passes
/// too.
inline constexpr double kAddedShare = 0.85;
inline constexpr double kMaxThreshold = 1000;
/// In grey levels.
inline constexpr int kDefaultMinContrast = 2;
inline constexpr long long kMaxTaughtBytes = 512LL << 20;
/// With fewer frames their spread cannot be estimated, and limits come from blocks.
inline constexpr int kMinForSpread = 4;
/// A lattice and a method are tried on this many frames, so that one odd frame does not decide.
inline constexpr size_t kFramesTried = 4;
/// The frames are left out in this many groups. More would cost time and change little.
inline constexpr int kFolds = 4;
/// One frame in so many is held out of the models in which faults are planted.
inline constexpr size_t kHeldOutOneIn = 8;
/// A pixel method that sees squares of 8 px at this many grey levels, or sigmas of the camera's noise, needs
/// no features beside it.
inline constexpr int kQuietContrast = 16, kQuietSigmas = 6;
/// Under Gumbel's law for maxima, one frame in 100 lies this many scales above the median, and the
/// quartiles lie this many apart.
inline constexpr double kOneInHundred = 4.23, kBetweenQuartiles = 1.57;
/// The scale of the largest of some tens of normal scores. It counts for this many frames beside those
/// taught.
inline constexpr double kUsualScale = 0.5, kUsualScaleFrames = 15;
/// The logarithms of Gaussian peaks deviate by no less than this, whatever a few frames show.
inline constexpr double kMinPeakSpread = 0.03;
/// A frame that scores this many times the limit that the others give is unlike them.
inline constexpr double kUnlike = 2;
/// If more than one frame in this many goes over that limit, the material has long tails, and the limit
/// counts as up to this much higher. Faults go far beyond that, however many frames have them.
inline constexpr int kUnlikeOneIn = 10;
inline constexpr double kMaxUsualOutlier = 1.5;
/// A place gets less weight where it varies this much more than is usual. Less is chance.
inline constexpr double kUsualVariation = 1.3;
/// A method is preferred to a more general one if it leaves at most this share of the residual.
inline constexpr double kClearlyBetter = 0.7;
/// Periodic material that shifts by more pixels than this between frames moves past the camera.
inline constexpr double kStillShift = 1.5;
/// Cells that differ by more than this share of the picture's variance are taught as a texture.
inline constexpr double kMaxPitchMisfit = 0.2;
/// Cells that differ by more than this share are rough, and also stretch. Cloth's differ by 0.04 to 0.4, and
/// wire mesh's by 0.01.
inline constexpr double kRoughMisfit = 0.03;
/// Their misfit is evened out over this many pixels to either side, which is more than most defects cover,
/// and by no more than these factors, so that a defect that does cover it still shows.
inline constexpr int kEvenedRadius = 128;
inline constexpr double kMaxColumnChange = 1.25, kMaxRimChange = 2;
/// Sensors' columns differ by less than this. More is the material's own.
inline constexpr double kMaxColumnGain = 0.1;
/// Damps the whitening filter, as a share of the variance, so that it does not amplify rounding.
inline constexpr double kWhiteningRidge = 0.02;

// Templates.

/// How far from its taught pose a part is looked for first: a share of the frame, and the sine of a rotation
/// of 5°.
inline constexpr double kMaxShift = 0.1, kMaxSine = 0.0872;
/// A line's speed or a part's height stretches its picture by up to this much. Taught parts narrow that to
/// this many times the most that they show, so that a part of the wrong size does not pass.
inline constexpr double kMaxStrain = 0.02, kStrainMargin = 3;
/// Failing that it is looked for anywhere, at any angle, and at sizes that differ by up to this share.
inline constexpr double kMaxSizeChange = 0.25;
/// Below this correlation with the template, the part has not been found.
inline constexpr double kMinNcc = 0.6;
/// Of poses that match about as well, as on periodic parts, the nearest is taken.
inline constexpr double kEqualNcc = 1.15;
/// Interpolation errs by about this share of the height of an edge, even if no taught part has shown it.
inline constexpr double kEdgeMisfit = 0.02;
/// A frame with under this share of the template's contrast shows an empty belt.
inline constexpr double kEmptyContrast = 0.25;
/// With too few frames to learn from, edges may lie this many times as far off as most do, up to a limit in
/// pixels that would still show a notch in a fine line.
inline constexpr double kEdgeScatters = 6, kMaxAutoTolerance = 3.5;
/// Nor is it then known how parts differ, so limits follow the frame's residual much further.
inline constexpr double kMaxUntaughtChange = 8;

// Finding a part. Floats, as on the GPU.

/// The side of the picture that is searched, in samples.
inline constexpr int kSearchedSide = 64;
/// Only a picture that is far longer than wide is searched in more samples than this, or at more angles.
inline constexpr int kMaxShifts = 128, kMaxAngles = 16;
/// The poses that a search adds, and one more are followed from one octave to the next.
inline constexpr int kSearched = 3;
/// Of each kind on an octave. A thousand edges place a part to a few hundredths of a pixel.
inline constexpr int kAlignedPoints = 1024;
/// Poses may lie a little past the stated limits, so that a part at them is found.
inline constexpr float kPoseSlack = 1.2F;
/// Under this correlation, an octave is searched afresh: the coarser ones may have shown too little.
inline constexpr float kSureNcc = 0.8F;
/// Under this one with the part alone, the wide search looks for a better pose.
inline constexpr float kSureNarrowNcc = 0.9F;
/// A part's poses that match this well in the wide search's picture could be mistaken for each other.
inline constexpr float kTwinNcc = 0.75F;
/// A pose that is far from matching, and gains less than this in a step, is in no part's basin.
inline constexpr float kMinNccGain = 0.01F;
/// A pose has settled when a step moves no corner by this share of a sample. A coarser octave need only lead
/// into the basin of the next. A pose in its basin takes two or three steps, so more than these are wasted.
inline constexpr float kSettledFinest = 0.02F, kSettled = 0.05F;
inline constexpr int kMaxAlignSteps = 8;

// Health. Each is a ratio to what was learnt; teaching widens it to `kUsualDeviations`.

/// At half the light a defect has half its contrast.
inline constexpr double kLightTolerance = 2;
/// One fabric's contrast varies by about a fifth, and a blur that takes this much of it hides small defects.
inline constexpr double kDetailTolerance = 1.6;
/// Detail one way that is under this share of the other comes from too few edges to be measured.
inline constexpr double kFaintDirection = 0.2;
/// Taught material is known better than one frame shows it.
inline constexpr double kTaughtTolerance = 1.5, kTaughtNoiseTolerance = 2;
/// Five measurements at this many deviations add little to the one false alarm in 100.
inline constexpr double kUsualDeviations = 5;
/// The share of the pixels that may be newly black or white.
inline constexpr double kClippedTolerance = 0.05;
/// A slight rotation or change of focus moves the contrast and the skewness of taught cells by half as much
/// as this.
inline constexpr double kPatternContrastTolerance = 0.18, kPatternSkewTolerance = 0.4;
/// With less deviation than so many sigmas of the noise, cells have no shape to speak of.
inline constexpr double kMinPatternSigmas = 4;
/// Rough material has more detail than its residual. A run with this share of that has lost its grain or
/// weave, and so many of the runs may be newly so.
inline constexpr double kSmoothDetail = 0.6, kSmoothTolerance = 0.015;
/// A lamp that warms up shifts the colour by a few percent of the light. Under so many grey levels, colour is
/// mostly noise.
inline constexpr double kTintTolerance = 0.12, kTintlessLight = 16;
/// The material's edges are found to within about this many pixels, or share of a wide web. A narrow web may
/// lose a tenth. Those of regular material with small repeats are found better.
inline constexpr int kEdgeUncertainty = 64, kRegularEdgeUncertainty = 24;
inline constexpr double kWideWebLoss = 0.02, kNarrowWebLoss = 0.1;
/// The lattice is fitted again when the residual has risen this much, well above its scatter of 2%.
inline constexpr double kRefitResidual = 1.2;
/// Or when a rotation or strain explains this many sigmas more of it. Chance gives a quarter of that.
inline constexpr double kRefitSlip = 0.1;
/// A patch shows the lattice if it differs from the next cell by under this share of what it does out of
/// phase. Noise alone gives about 0.9, and the roughest cloth 0.65.
inline constexpr double kShownMismatch = 0.75;
/// Interpolation takes up to a fifth off the noise of the nearest cell, so only a plan that matches worse
/// than that cell by more than this is stale.
inline constexpr double kStaleMismatch = 1.25;
/// A plain surface cannot be judged under this many grey levels of light, or with this share clipped.
inline constexpr double kMinLight = 8, kMaxClipped = 0.5;
/// Like frames repeat the outcome of a look at one in trouble this often, before there is another.
inline constexpr int kTroubleBelieved = 15;

// Grouping.

/// Parts of a defect that lie this many pixels apart are one. Large cells raise it.
inline constexpr int kLinkDistance = 10;
/// Lines that reach this share of the threshold join the parts of a streak.
inline constexpr double kWeakShare = 0.8;
/// Windows lift cells this many pixels beyond a defect, and a prediction from near pixels this many.
inline constexpr int kWindowSpread = 16, kPixelSpread = 4;

// Growing a defect on the picture.

/// Its surroundings are this many pixels broad or more, which holds a repeat of a fine weave. They are
/// doubled if it goes on beyond them, in so many rounds.
inline constexpr int kGrowthMargin = 12, kGrowthRounds = 3;
/// Fewer tell the surroundings' deviation to no better than a tenth.
inline constexpr int kMinBackgroundPixels = 64;
/// It grows from pixels that stand out by so many sigmas of the surroundings, if most stand out by the second
/// figure. At half of that, one pixel of noise in 80 joins it.
inline constexpr double kSeedSigmas = 4, kClearSigmas = 5;
/// A faint one is smoothed first. More than this would blur away a hole of 8 px.
inline constexpr int kMaxSmoothingRadius = 2;
/// These bound the time for one defect, to a few milliseconds. Cells measure a faint one of that area well.
inline constexpr int kMaxGrownPixels = 1 << 20, kMaxGrownFaintArea = 4096;
/// So many are measured to find those that reach `min-area`; and so many of a list that is cut anyway.
inline constexpr int kMaxCandidates = 4096, kGrownOfTruncated = 32;
/// Nor do their boxes cover much more of the frame than this, since growing costs thirty times what scoring
/// does.
inline constexpr double kGrownShareOfTruncated = 0.02;

// Classes.

/// A line is this many times as long as it is broad, and too long to be a few specks that touch.
inline constexpr double kLineElongation = 4, kMinLineLength = 8;
/// A faint speck is measured in cells, and lifts up to four of them each way. A faint scratch lifts three
/// across.
inline constexpr double kLargestSpot = 32, kBroadestScratch = 24;
/// The machine draws streaks along the web or across it, and for longer than a stray scratch keeps to that.
inline constexpr double kStreakDegrees = 3, kMinStreakLength = 100;

// Marks that repeat.

/// In a revolution a mark may move this many pixels sideways, and this many lines and share of the period
/// along.
inline constexpr double kWebWander = 6, kMarkJitter = 2, kWebStrain = 0.005;
/// Any earlier mark gives a period, and a second fits it too often by chance.
inline constexpr size_t kMinRepeats = 3;
/// In a row. With more, some period fits nearly any marks.
inline constexpr int kMaxMissedRevolutions = 2;
/// Random marks may line up as well as a series this seldom.
inline constexpr double kRepeatChance = 0.002;
/// These bound the memory, and the time for each mark.
inline constexpr size_t kRememberedMarks = 4096, kMaxMarksInALane = 32;

}  // namespace keen
