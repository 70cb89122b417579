# frozen_string_literal: true

# `rake gpu:compile`. Holds worker/cuda/nvidia/declarations.h against the headers and libraries of a real toolkit.
require "helper"

class DeclarationsCheck < ParaRubyTest
  TOOLKIT = ENV.fetch("TEST_CUDA_TOOLKIT")
  OURS = File.read(File.expand_path("../../worker/cuda/nvidia/declarations.h", __dir__))
  FUNCTIONS = OURS.scan(/^\w[\w *]* (\w+)\(/).flatten

  # An enum is taken for the integer that it is passed as, so that ours can equal NVIDIA's.
  COMPARISON = <<~CPP
    #include <cublas_v2.h>
    #include <cuda.h>
    #include <nvrtc.h>
    #include <type_traits>
    template <class T>
    using Passed = typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>, std::type_identity<T>>::type;
    template <class Result, class... Parameters>
    auto passed(Result (*)(Parameters...)) -> Passed<Result> (*)(Passed<Parameters>...);
  CPP

  def test_types_and_numbers_are_nvidias
    assert_operator FUNCTIONS.size, :>, 50
    assert_equal "", complaints_about(OURS)
  end

  def test_a_wrong_type_or_number_would_be_noticed
    assert_match(/cuInit/, complaints_about(OURS.sub("cuInit(unsigned", "cuInit(long")))
    assert_match(/CUDA_ERROR_NOT_READY/, complaints_about(OURS.sub("READY = 600", "READY = 601")))
  end

  def test_the_libraries_export_each_name
    exported = Dir["#{TOOLKIT}/lib/{stubs/libcuda,libnvrtc,libcublas}.so"].flat_map do |library|
      IO.popen(["nm", "--dynamic", "--defined-only", library], &:read).scan(/ T (\w+)/).flatten
    end

    assert_empty FUNCTIONS - exported
  end

  private

  # Our names get a prefix, which keeps NVIDIA's macros off them.
  def complaints_about(ours)
    numbers = ours.scan(/\b([A-Z][A-Z_]+) = \d/).flatten
    source = [ours.sub("#pragma once", "").gsub(/\b(?=(#{(FUNCTIONS + numbers).join("|")})\b)/, "our_"), COMPARISON,
              "namespace nvidia = pararuby::cuda::nvidia;",
              *numbers.map { "static_assert(unsigned{nvidia::our_#{_1}} == #{_1}, #{_1.dump});" },
              *FUNCTIONS.map do |name|
                "static_assert(std::is_same_v<decltype(passed(nvidia::our_#{name})), decltype(passed(#{name}))>, " \
                  "#{name.dump});"
              end]
    headers = Dir["#{TOOLKIT}/targets/*/include"].first
    Open3.capture2e(*%w[c++ -std=c++20 -fsyntax-only -x c++ - -isystem], headers, stdin_data: source.join("\n")).first
  end
end
