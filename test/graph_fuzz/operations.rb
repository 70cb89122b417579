# frozen_string_literal: true

module GraphFuzz
  # The table of operations, with a file in operations/ for each group. A row's block runs in a Writer and takes its
  # operand, a Tensor that reads as its variable in a String. It ends with `let`, which pairs the source of the call
  # with what plain Ruby says that it gives.
  #
  #   operation :reverse, errors: :lazy do |a|
  #     let "#{a}.reverse", a.along(0, &:reverse)
  #   end
  #
  # of:      the kind of dtype that it takes, from Dtypes::KINDS; nil if it takes no operand
  # rank:    the numbers of axes that it takes
  # errors:  what becomes of an operand's failing elements: :lazy if the row passes each Failure on, :strict if any
  #          fails the whole result, and nil if the manual leaves it open
  # weight:  how often it is chosen
  #
  # Use `choose` for what shapes a kernel or the result's dtype or rank, and `pick` or `between` for the rest, so that
  # the draws of a structure share their kernels.
  module Operations
    Operation = Struct.new(:name, :group, :kind, :ranks, :errors, :weight, :body) do
      def source? = kind.nil?
      def takes?(tensor) = ranks.include?(tensor.rank) && tensor.is?(kind) && !(errors.nil? && tensor.failure)
    end

    @table = {}

    class << self
      def [](name) = @table.fetch(name)

      # The names of some operations, given by their own names or their groups'. Sources are always among them.
      def names(only: [], without: [])
        unknown = only + without - @table.values.flat_map { [_1.name, _1.group] }
        raise ArgumentError, "no operation or group is named #{unknown.join(", ")}" if unknown.any?

        @table.values.select do |row|
          labels = [row.name, row.group]
          (only.empty? || row.source? || labels.intersect?(only)) && !labels.intersect?(without)
        end.map(&:name)
      end

      private

      def operation(name, of: :any, rank: 1..3, errors: nil, weight: 1, &body)
        group = File.basename(body.source_location.first, ".rb").to_sym
        @table[name] = Operation.new(name, group, of, Array(rank), errors, weight, body)
      end
    end
  end
end

require_relative "writer"
Dir[File.join(__dir__, "operations/*.rb")].each { require _1 }
