// The constants of following, each with its reason.
#pragma once

#include <cstddef>

namespace keen::follow {

// What can be followed.

/// A smaller box has fewer pixels than the filter has cells.
inline constexpr int kMinBoxSide = 8;
/// In grey levels, over the shrunken object. A camera's noise alone stays under it.
inline constexpr double kMinDeviation = 1;
/// With less of it in the frame, an object is out of sight.
inline constexpr double kMinShareInside = 0.5;
/// With less, the edge would be taken for a change of size.
inline constexpr double kResizedShareInside = 0.9;

// Features.

/// A direction answers to gradients this many directions off, so that a slight rotation changes little.
inline constexpr double kDirectionRadius = 1.2;
/// An edge may change its sign as the background passes, so opposite directions share this much.
inline constexpr float kOppositeShare = 0.4F;
/// One strong edge must not outweigh the rest.
inline constexpr float kLargestFeature = 0.5F;
/// These make the two other features about as strong as a direction.
inline constexpr float kMagnitudeWeight = 0.2F, kGreyWeight = 0.15F;
/// Contrast under these is noise, and is not scaled up: in grey levels, and as a share of the patch's mean.
inline constexpr double kFaintContrast = 0.5, kFaintShare = 0.1;

// The correlation filter.

/// The object may be its own size away from where it is expected. More cells fit detail that does not last.
inline constexpr int kPatchCells = 25, kObjectCells = 8;
/// A long object is squeezed towards a square, and so keeps room to move along its length.
inline constexpr double kShapeKept = 0.35, kMaxElongation = 1.67;
/// The power of the sine that fades the patch out.
inline constexpr double kWindowPower = 1.2;
/// Of the wanted response, in cells. A wider one fits parts of the object that are half hidden.
inline constexpr double kPeakSigma = 0.8;
/// The power of a cell under which a frequency counts as noise.
inline constexpr float kNoisePower = 0.5F;
/// Whole steps on the first patch; the share of a step on each later one, and on one that is remembered.
inline constexpr int kFirstSteps = 3;
inline constexpr double kLearningRate = 0.2;
/// Patches that are learnt again, so that old appearances last. The first is the only one that is sure.
inline constexpr size_t kRememberedPatches = 24;
inline constexpr int kRememberEvery = 8, kFirstPatchEvery = 4;
/// Further out than so many cells the window hides the object, so the filter looks again from there.
inline constexpr double kFarShift = 2.5;
/// The furthest shift that a glance tries, in cells, and the response under which its peak has no shape.
inline constexpr int kGlanceReach = 2;
inline constexpr double kFaintResponse = 0.05;

// The scale filter. It reaches a quarter each way, and learns slowly, since its errors add up.

inline constexpr int kScales = 11, kScaleCells = 6;
inline constexpr double kScaleStep = 1.05, kScaleSigma = 0.8;
inline constexpr float kScaleLearningRate = 0.04F;
/// The share of a measured change that is taken. A turn or a blur looks like one for a frame or two.
inline constexpr double kScaleGain = 0.6;

// Median flow: a grid of points over the middle of the box, of which a quarter must match.

inline constexpr int kFlowGrid = 6, kFlowWindow = 9;
inline constexpr double kFlowCover = 0.8;

// The search of the whole frame.

/// An object may come back half as large as it left, or three times. Smaller windows would be most of the
/// work.
inline constexpr double kSearchStep = 1.2, kMinSearchedSide = 16;
inline constexpr int kSmallestScale = -4, kLargestScale = 6;
/// While the object is in sight, the search only looks for lookalikes to learn from: at so many scales in
/// turn, in one look of so many.
inline constexpr int kScaleCycle = 5, kSearchEvery = 2;
/// The light may fall by half before a window has too little variance.
inline constexpr double kMinVarianceShare = 0.2, kVarianceLearningRate = 0.05;
/// Larger patterns would all say the same.
inline constexpr int kLargestHalfPattern = 4;
/// A leaf that has been met only once or twice votes weakly.
inline constexpr int kLeafPrior = 2;
/// The ferns' best windows that go on to the nearest neighbours: of all scales, and of one.
inline constexpr size_t kCandidates = 48, kCandidatesOfOneScale = 8;
/// Of the object and of the background each. The first few are never replaced.
inline constexpr int kMaxExamples = 96, kKeptExamples = 8;
/// Shifted copies of the object that the ferns learn: at first, and from each frame.
inline constexpr size_t kFirstCopies = 100, kCopies = 8;
/// Windows that overlap the object less are background, and those that overlap each other more are one.
inline constexpr double kBackgroundOverlap = 0.2, kSameOverlap = 0.5;
/// An example is added only if it is not yet well told from the other kind. So is a window worth the filter's
/// look.
inline constexpr double kSureLikeness = 0.7, kMinLikeness = 0.45;
inline constexpr int kRivals = 3;
/// A window that overlaps the present place by more is no rival.
inline constexpr double kAgreeingOverlap = 0.7;

// Recognising the object.

/// Each way: the cells of the shape, and the samples of the histograms.
inline constexpr int kShapeCells = 6, kHistogramSide = 16;
/// Bands keep a dark coat over light trousers apart from the reverse. Colour is too sparse for many.
inline constexpr int kToneBands = 4, kColourBands = 2;
/// Tones reach a third of the mean and three times it. A colour's bin is a tenth of the level wide.
inline constexpr int kToneBins = 10, kColourBins = 9;
inline constexpr float kTonesPerOctave = 3, kColourScale = 11;
/// Added to a level before it divides, since ratios in the dark are noise.
inline constexpr float kDarkGrey = 20;
/// Added to the distances of shape, tone and colour, so that a still object may begin to move. Until more is
/// known, so many times as much is usual.
inline constexpr double kLeastDistances[] = {0.05, 0.01, 0.005}, kFirstDistance = 6;
/// So many appearances are kept, from one sure look in so many.
inline constexpr int kAppearances = 48, kAppearanceEvery = 2;
/// The latest do not count yet, since they may hold the start of something that covers the object.
inline constexpr size_t kWaitingAppearances = 4;
/// No one cue may outweigh a very good match, or a change of light would lose the object for good.
inline constexpr double kLargestSurprise = 2.5;

// Log odds. A weight is for a factor of e. They started from a logistic regression on true and false places,
// and were then adjusted on whole clips.

/// That the object has continued: when all is as usual, and by the filter's peak.
inline constexpr double kUsualOdds = 5.4, kPerQuality = 5;
/// If the trusted filter's peak falls under this share of its usual one, or to what background reaches, the
/// other is drifting off.
inline constexpr double kDriftingQuality = 0.6, kDriftingPeak = 0.3, kPerDrift = 2;
/// A cover changes the shape most. An object that turns changes it too, but keeps its colour.
inline constexpr double kPerShapeChange = 2, kPerToneChange = 0.8, kPerColourChange = 1.1;
/// A turn changes the looks smoothly, and the filter keeps up. So shape and tone count fully only when the
/// peak has fallen to this share, and at the least by the second.
inline constexpr double kAbruptQuality = 0.7, kLeastAbruptness = 0.4;
/// So that the box of a half hidden object does not flicker.
inline constexpr double kReturnCost = 1.5;
/// That it is recognised. The plain peak counts too, since background reaches 0.3 whatever the object.
inline constexpr double kRecognitionOdds = 4.7, kPerPeak = 3, kPerTrustedQuality = 2;
inline constexpr double kPerShapeDistance = 0.8, kPerStrangeShape = 1, kPerStrangeTone = 1.5,
                        kPerStrangeColour = 1.3;
/// The right colour counts for the object only as far as other places lack it. After a cut it does not, since
/// that is where another of its kind is likeliest.
inline constexpr double kPerColourLead = 0.7;
/// It is likeliest to come back where it went, at the same size. That place widens by so many sides a frame.
inline constexpr double kRemoteCost = 1, kPerGrowth = 0.5, kWanderRate = 0.1;

/// However well it matches, a box may be on a lookalike.
inline constexpr double kMostConfidence = 0.98;

// Decisions. Peaks are given as shares of the usual one, which differs much from object to object.

/// The first patch matches better than any later one can.
inline constexpr double kFirstUsualShare = 0.7, kUsualLearningRate = 0.03;
/// Under either the whole frame is searched, and no windows are learnt.
inline constexpr double kDoubtfulPeak = 0.6, kSureOdds = 1.5;
/// Under either the filter may be learning something else, and its last state before that is kept.
inline constexpr double kTrustedPeak = 0.55, kTrustedOdds = 0;
/// Under either nothing is learnt.
inline constexpr double kWeakPeak = 0.4, kLearningOdds = -1.5;
/// An object that is out of sight is lost after some frames, or at once under these odds.
inline constexpr double kMaxUnseenFrames = 8, kLostOdds = -4;
/// A lookalike is recognised now and then by chance, so the odds must add up to this in a row. Until then
/// they count for less.
inline constexpr double kConfirmingOdds = 7, kUnconfirmedCost = 1;
/// Background reaches this plain peak somewhere in most frames.
inline constexpr double kChancePeak = 0.28;
/// A rival must be recognised by so much better than the present place, and by more the surer that is.
inline constexpr double kRivalLead = 0.5, kRivalLeadByOdds = 2;
/// The trusted filter must respond so well, in so many frames, to be carried on.
inline constexpr double kRegainedPeak = 0.6, kRegainedOdds = -1.5;
inline constexpr int kProbationFrames = 2;
/// What stays in sight for so many frames is the object, since a cover is seen through or lost before then.
inline constexpr int kLongestProbation = 40;
/// An object within so many cells of where its velocity leads needs no flow, while its peak keeps this share.
inline constexpr double kSteadyShift = 0.7, kSteadyPeak = 0.8;

/// After a sure look at such an object, so many frames get only a glance, while the peak keeps this share.
inline constexpr int kMaxGlances = 3;
inline constexpr double kGlancePeak = 0.91;
/// One that is new, matches under this, or changes its size by more, has too much to teach for that.
inline constexpr double kFirstLooks = 10, kGlanceQuality = 0.92, kSteadyGrowth = 0.025;

// Cuts.

/// Detail is what differs from the mean of so many pixels of the thumbnail each way. Coarser shapes are alike
/// in many shots.
inline constexpr int kDetailRadius = 2;
/// Detail levels off at this share of its mean size plus so many grey levels, so that a caption or one lamp
/// does not outweigh the rest.
inline constexpr double kDetailKnee = 0.5, kFaintDetail = 0.3;
/// A bar's edge is smeared over so many lines of the thumbnail.
inline constexpr int kBarBlur = 2;
/// A third of the frame.
inline constexpr int kLongestPan = 16;
/// Unrelated shots seldom correlate by over 0.3, and a blurred pan seldom by under 0.4. The limit is this
/// share of the usual correlation, which noise and fast action lower within a few frames.
inline constexpr double kCutShare = 0.38, kCorrelationLearningRate = 0.4;
/// Detail of so many grey levels is no noise, and should correlate so well whatever came before.
inline constexpr double kClearContrast = 4, kClearCorrelation = 0.7;
/// With less, a frame is black, or white from a flash.
inline constexpr double kBlankContrast = 0.15;

// Following a detector's boxes.

/// A detection belongs to a box that is out of sight, or small, if it overlaps that so much.
inline constexpr double kConfirmingOverlap = 0.25;
/// A false detection is seldom repeated, so until there have been so many, each earns only a few frames.
inline constexpr int kTrustedDetections = 3, kFramesEarned = 8;
/// After that a box ends when it has been out of sight for so long, in which someone can pass in front.
inline constexpr int kMaxHiddenFrames = 24;
/// A face that is left uncovered is far worse than a needless box. In log odds.
inline constexpr double kCarriedBenefit = 3;
/// A smaller box has too little detail, and is followed with what lies round it.
inline constexpr double kMinCarriedSide = 20;
/// A lost box is still given for so many frames, which covers a flash or a jolt.
inline constexpr int kFramesOfGrace = 3;
/// Each that is being carried takes up to 2 MiB.
inline constexpr size_t kMaxTargets = 2048;

}  // namespace keen::follow
