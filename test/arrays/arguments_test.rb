# frozen_string_literal: true

require "helper"

# No call drops a block or a keyword.
class ArgumentsTest < ParaRubyTest
  KERNEL = 'extern "C" __global__ void nothing() {}'
  TAKE_A_BLOCK = %i[
    tabulate with connect profile
    each map map_with_index select filter reject partition sort_by uniq stencil sum prod mean var stddev cumsum count
    any? all? none? find_index reduce inject scan exclusive_scan segmented_scan segmented_reduce reduce_by
  ].freeze

  def vector = ParaRuby.array([3, 1, 2])

  def matrix = ParaRuby.array([[0, 2, 4], [1, 2, 3]])

  # Each public method, with arrays that are still waiting for their size among the receivers.
  def each_public_method
    classes = [ParaRuby::DifferenceArray, ParaRuby::RNG, ParaRuby::CudaKernel]
    objects = [vector, vector.select(&:odd?), vector.uniq, ParaRuby::DifferenceArray.new([1]), ParaRuby::RNG.new(1),
               ParaRuby::CudaKernel.new(KERNEL, "nothing"), ParaRuby::Cluster.allocate, ParaRuby.profile { nil }]
    objects.each do |object|
      object.class.public_instance_methods(false).each { yield object, _1, arguments(object.class, _1) }
    end
    [ParaRuby, *classes].each do |owner|
      owner.singleton_methods(false).each { yield owner, _1, arguments(owner.singleton_class, _1) }
    end
    classes.each { yield _1, :new, arguments(_1, :initialize) }
  end

  # One for each required parameter.
  def arguments(owner, name) = [1] * owner.instance_method(name).parameters.count { |kind, _| kind == :req }

  def test_every_block_is_used_or_refused
    names = []
    each_public_method do |receiver, name, arguments|
      names << name
      next if TAKE_A_BLOCK.include?(name)

      keywords = receiver.method(name).parameters.filter_map { |kind, key| [key, 1] if kind == :keyreq }.to_h
      assert_error(ArgumentError, /takes no block/) { receiver.public_send(name, *arguments, **keywords) { 1 } }
    end

    assert_empty TAKE_A_BLOCK + %i[zeros diff encode uniform launch new] - names
  end

  def test_a_kernel_calls_what_is_behind_a_guard_and_refuses_a_block_too
    rng = Class.new(ParaRuby::RNG) { alias_method :draw, :uniform }.new(1)

    assert_equal Array.new(3) { rng.uniform(_1) }, ParaRuby.tabulate(3) { rng.draw(_1) }.to_a
    assert_error(ParaRuby::CompileError, "normal takes no block") { vector.map { |x| rng.normal(x) { 1 } } }
  end

  def test_every_unknown_keyword_is_refused
    each_public_method do |receiver, name, arguments|
      [arguments, arguments.drop(1)].each do |given|
        assert_error(ArgumentError, /keyword|unknown setting|wrong number/) do
          receiver.public_send(name, *given, unheard_of: 0)
        end
      end
    end
  end

  def test_a_value_and_a_block_do_not_go_together
    %i[count any? all? none? find_index].each do |name|
      assert_error(ArgumentError, "#{name} takes an argument or a block") { vector.public_send(name, 1) { true } }
    end
    assert_error(ArgumentError, "an operator or a block") { vector.reduce(0, :+) { |a, b| a * b } }
  end

  def test_statistics_use_a_block_as_sum_does
    cases = [[vector, nil], [vector.select { true }, nil], [matrix, 1]]
    %i[mean prod var stddev cumsum].product(cases) do |name, (array, axis)|
      assert_equal array.map { _1 * 3 + 1 }.public_send(name, axis:), array.public_send(name, axis:) { _1 * 3 + 1 }
    end
  end

  def test_questions_along_an_axis
    [matrix.to_a.transpose, matrix.to_a].each_with_index do |lines, axis|
      %i[any? all? none? count].each do |name|
        assert_equal lines.map { _1.public_send(name, &:even?) }, matrix.public_send(name, axis:, &:even?).to_a
        [[], [2], [nil]].each do |value|
          assert_equal lines.map { _1.public_send(name, *value) }, matrix.public_send(name, *value, axis:).to_a
        end
      end
      assert_equal lines.map(&:minmax).transpose, matrix.minmax(axis:).map(&:to_a)
    end
  end

  def test_questions_along_an_empty_axis_and_of_a_vector
    names = %i[any? all? none? count]

    assert_equal([[false], [true], [true], [0]], names.map { ParaRuby.zeros(1, 0).public_send(_1, axis: 1).to_a })
    assert_equal([true, false, false, 2], names.map { vector.public_send(_1, axis: 0, &:odd?) })
    assert_equal [nil, nil], ParaRuby.zeros(1, 0).minmax(axis: 1)
  end
end
