// Exports every Math function for the vectors of one instruction set.

#define PARARUBY_MATH __attribute__((visibility("default")))

#include PARARUBY_LAYER
#include "kernels/math/algebraic.h"
#include "kernels/math/circular.h"
#include "kernels/math/error_function.h"
#include "kernels/math/exponential.h"
#include "kernels/math/gamma.h"
#include "kernels/math/inverse_circular.h"
#include "kernels/math/logarithm.h"
#include "kernels/math/power.h"
