# frozen_string_literal: true

module ParaRuby
  module Reader
    # Finds the parameters that a block treats as rows. A variable is a slot and a level, as in the bytecode.
    module Rows
      # How many values an instruction takes from the stack and puts on it, where that never varies.
      EFFECTS = { literal: [0, 1], get_local: [0, 1], receiver: [0, 1], instance_variable: [0, 1], constant: [1, 1],
                  range: [2, 1] }.freeze

      class << self
        def positions(code)
          (0...code.parameters.fetch(:lead_num, 0)).select do |position|
            variable = [code.local_at(position), 0]
            unpacks?(code, variable) || indexes?(code, variable)
          end
        end

        private

        def does?(step, name, variable) = step&.name == name && step&.operands == variable

        # As `|(a, b)|` does, and a multiple assignment from that parameter before any branch.
        def unpacks?(code, variable)
          read = code.runs.fetch(:start).reject { |step| step.name == :shuffle && step.operands == [1, [0, 0]] }
          read.each_cons(2).any? { |step, following| does?(step, :get_local, variable) && following&.name == :unpack }
        end

        # As `row[i + 1]` does, here or in an inner block. On an Integer that would read a bit.
        def indexes?(code, variable)
          steps = code.runs.values.flatten(1).take_while { |step| !does?(step, :set_local, variable) }
          steps.each_with_index.any? do |step, place|
            next taker(steps.drop(place + 1)) == :[] if does?(step, :get_local, variable)

            inner = step.operands.first.block if step.name == :call
            inner.is_a?(Array) && indexes?(Code.new(inner), [variable[0], variable[1] + 1])
          end
        end

        # The method that these steps call on the value that is on top of the stack before them.
        def taker(steps)
          above = 0
          steps.each do |step|
            taken, put = effect(step)
            return nil unless taken && put
            return (step.operands.first.name if step.name == :call && taken == above + 1) if taken > above

            above += put - taken
          end
          nil
        end

        def effect(step)
          case step.name
          when :call then [step.operands.first.count + 1, 1]
          when :shuffle then [step.operands.first, step.operands.last.size]
          else EFFECTS[step.name]
          end
        end
      end
    end
  end
end
