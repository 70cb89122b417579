# frozen_string_literal: true

# How the benchmarks write their figures.
module Markdown
  module_function

  def table(headings, rows) = [headings, ["---"] * headings.size, *rows].map { "| #{_1.join(" | ")} |" }.join("\n")

  # Splits a table in two: all but its Target column, and that column beside the first.
  def split_off_targets(text)
    headings, _rule, *rows = text.lines(chomp: true).map { _1[2...-2].split(" | ", -1) }
    column = headings.index("Target")
    [headings.each_index.to_a - [column], [0, column]].map do |kept|
      table(headings.values_at(*kept), rows.map { _1.values_at(*kept) })
    end
  end

  def duration(seconds)
    return "#{(seconds * 1e6).round} µs" if seconds < 1e-3

    seconds < 0.9995 ? format("%.3g ms", seconds * 1e3) : format("%.2f s", seconds)
  end

  def megabytes(bytes) = "#{grouped(bytes / 1e6)} MB"
  def ratio(number) = number < 10 ? format("%.2f", number) : grouped(number)
  def grouped(number) = number.round.to_s.gsub(/(?<=\d)(?=(\d{3})+\z)/, ",")

  # Puts each text between `<!-- its name -->` and `<!-- end -->` in the page.
  def fill_in(path, texts)
    page = texts.reduce(File.read(path, encoding: Encoding::UTF_8)) do |so_far, (name, text)|
      so_far.dup.sub!(/(?<=<!-- #{name} -->\n).*?(?=<!-- end -->)/m) { "\n#{text}\n\n" } or
        abort "#{path} has no place for #{name}"
    end
    File.write(path, page)
  end
end
