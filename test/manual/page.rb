# frozen_string_literal: true

# Runs the Ruby snippets of one Markdown file, in order and in one scope, as a reader would in irb. Of a Ruby file it
# runs the YARD examples, each in a scope of its own.
#
# A statement that ends in `# => text` must have a value that inspects as that, and one that ends in `# raises Class`
# must raise it. It prints how many of those it found. Numo is optional, so `to_numo` runs only where it is installed.
class Page
  CLAIM = /# (?:=> (?<value>.+)|raises (?<error>[A-Z][\w:]*\w)(?:: (?<message>.+))?)$/

  def initialize(path)
    @path = path
    @lines = File.readlines(path, encoding: "UTF-8").each.with_index(1).to_a
  end

  def run
    programs = @path.end_with?(".rb") ? examples.map { [_1] } : [snippets]
    programs.sum do |program|
      scope = TOPLEVEL_BINDING.dup
      program.flat_map { statements(_1) }.count { |source, line, claim| check(scope, source, line, claim) }
    end
  end

  private

  # A snippet or an example is a list of lines, each with its number.
  def snippets
    @lines.slice_before { |text, _| text.start_with?("```") }.select { _1.dig(0, 0) == "```ruby\n" }.map { _1.drop(1) }
  end

  def examples
    @lines.filter_map do |tag, number|
      next unless tag =~ /\A( *# +)@example/

      margin = "#{Regexp.last_match(1)}  "
      body = @lines.drop(number).take_while { |text, _| text.start_with?(margin) }
      body.map { |text, line| [text.delete_prefix(margin), line] }
    end
  end

  # Each has its source, its first line's number and the claim that ends it, if any.
  def statements(lines)
    lines.slice_after { |text, _| CLAIM.match?(text) }.map do |part|
      [part.map(&:first).join, part.first.last, CLAIM.match(part.last.first)]
    end
  end

  # True if there was a claim.
  def check(scope, source, line, claim)
    return claim if source.include?("to_numo") && Gem.find_files("numo/narray").empty?

    value = scope.eval(source, @path, line)
    refute(line, claim, "it gave #{value.inspect}") if claim && claim[:value] != value.inspect
    claim
  rescue StandardError => e
    raise unless claim && claim[:error] == e.class.name

    e.message.include?(claim[:message].to_s) || refute(line, claim, "the message is: #{e.message}")
  end

  def refute(line, claim, finding) = abort("#{@path}:#{line}: the manual says `#{claim}`, but #{finding}")
end

if $PROGRAM_NAME == __FILE__
  require "pararuby"
  # A snippet gets the test driver only if it asks for a GPU, since the driver is slow.
  ParaRuby.configure(device: :cpu)
  puts "#{Page.new(ARGV.first).run} claims hold"
end
