# frozen_string_literal: true

require "fiddle"

# Reference BLAS and LAPACK, from Debian's libblas3 and liblapack3, or the folder that TEST_NETLIB names.
# Matrices here are nested Arrays, by rows.
module Netlib
  # The plain names in /usr/lib lead to OpenBLAS once that is installed. LAPACK finds the BLAS that came before it.
  BLAS, LAPACK = %w[blas lapack].map do |name|
    folder = ENV.fetch("TEST_NETLIB", "/usr/lib/*/#{name}")
    path = Dir["#{folder}/lib#{name}.so.3"].first || raise("these tests need the package lib#{name}3")
    Fiddle::Handle.new(path, Fiddle::RTLD_NOW)
  end
  FORMATS = { float32: "f*", float64: "d*" }.freeze

  class << self
    def includes_openblas?
      LAPACK.sym("openblas_get_config")
    rescue Fiddle::DLError
      false
    end

    # Neither is empty.
    def gemm(a, b, c, dtype:, alpha: 1, beta: 0, transpose_a: false, transpose_b: false)
      format = FORMATS.fetch(dtype)
      rows, depth = transpose_a ? [a[0].size, a.size] : [a.size, a[0].size]
      columns = transpose_b ? b.size : b[0].size
      result = by_columns(c || Array.new(rows) { [0] * columns }, format)
      call(BLAS, dtype == :float32 ? "sgemm_" : "dgemm_", transpose_a ? "T" : "N", transpose_b ? "T" : "N",
           rows, columns, depth, [alpha].pack(format), by_columns(a, format), a.size, by_columns(b, format), b.size,
           [beta].pack(format), result, rows, lengths: [1, 1])
      by_rows(result, format, rows)
    end

    # The solution, or if the matrix is singular the column whose pivot is zero.
    def dgesv(a, b)
      x = by_columns(b, "d*")
      info = room(4)
      call(LAPACK, "dgesv_", a.size, b[0].size, by_columns(a, "d*"), a.size, room(4 * a.size), x, a.size, info)
      info.unpack1("l").zero? ? by_rows(x, "d*", a.size) : info.unpack1("l") - 1
    end

    private

    def room(bytes) = "\0".b * bytes

    def by_columns(matrix, format) = matrix.transpose.flatten.pack(format)

    def by_rows(bytes, format, rows) = bytes.unpack(format).each_slice(rows).to_a.transpose

    # Fortran takes everything by address, and then the length of each string.
    def call(library, name, *arguments, lengths: [])
      types = [Fiddle::TYPE_VOIDP] * arguments.size + [Fiddle::TYPE_SIZE_T] * lengths.size
      addressed = arguments.map { _1.is_a?(Integer) ? [_1].pack("l") : _1 }
      Fiddle::Function.new(library.sym(name), types, Fiddle::TYPE_VOID).call(*addressed, *lengths)
    end
  end
end
