#pragma once

#include <cstddef>
#include <cstdint>

#include "worker/cuda/memory/card.h"
#include "worker/linalg/panel.h"

namespace pararuby::cuda {

// A product whose matrices are all in the host's memory. Strides are as in linalg::Block.
struct HostMatrices {
  template <class Byte>
  struct Matrix {
    Byte* entries = nullptr;
    std::int64_t stride = 0;
  };

  linalg::Product product;
  Matrix<const std::byte> a;
  Matrix<const std::byte> b;
  Matrix<const std::byte> c;  // unless beta is 0; it may be the output
  Matrix<std::byte> output;
};

// Sends the factors through the card in tiles, so any of the matrices may be larger than its
// memory. C never goes up: the host adds it to each tile that comes down. It touches no entry
// between the rows of a matrix, and none at all once it has returned or thrown.
void stream_product(Card& card, const HostMatrices& matrices, execute::Job& job);

// A row-major product in BLAS's terms. The output takes the place of C.
BlasProduct blas_product_of(const linalg::Product& product, BlasProduct::Matrix a,
                            BlasProduct::Matrix b, BlasProduct::Matrix output);

}  // namespace pararuby::cuda
