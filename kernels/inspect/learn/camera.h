// Learns what stays in place while the material moves: the gains of the sensor's columns, the shading, and
// the columns and rows that vary more than the rest. The model must state its width; rows are told apart only
// if it states its height too.
#pragma once

#include "kernels/inspect/learn/study.h"

namespace keen {

void learn_column_gains(Study& study, Model& model, std::span<const Example> examples);
void learn_weights(Study& study, Model& model, std::span<const Example> examples);
void learn_shading(Study& study, Model& model, std::span<const Example> examples);

}  // namespace keen
