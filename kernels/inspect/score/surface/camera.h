// Learns what stays in place while the material moves: the gains of the sensor's columns, the shading, and
// the columns and rows that vary more than the rest. The model must state its width; rows are told apart only
// if it states its height too.
#pragma once

#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

void learn_column_gains(Evaluator& evaluator, Model& model, std::span<const Example> examples);
void learn_weights(Evaluator& evaluator, Model& model, std::span<const Example> examples);
void learn_shading(Evaluator& evaluator, Model& model, std::span<const Example> examples);

}  // namespace keen
