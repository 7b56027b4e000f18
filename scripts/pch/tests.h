// Precompiled, to shorten the build.
#include <gmock/gmock.h>

#include "scripts/pch/standard.h"
