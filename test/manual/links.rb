# frozen_string_literal: true

require_relative "../helper"

# Every relative link in the Markdown files leads to a file, and every anchor to a heading in it.
class LinksTest < ParaRubyTest
  ROOT = File.expand_path("../..", __dir__)
  PAGES = Dir["#{ROOT}/{*,docs/**/*}.md"].freeze

  def test_every_link_resolves
    assert_empty(PAGES.flat_map { |page| broken_links(page).map { "#{page.delete_prefix("#{ROOT}/")}: #{_1}" } })
  end

  def test_the_index_lists_every_page
    index = "#{ROOT}/docs/README.md"

    assert_empty Dir["#{ROOT}/docs/*/*.md"] - links(index).map { File.expand_path(_1, "#{ROOT}/docs") }
  end

  def test_a_missing_file_or_heading_is_found
    Dir.mktmpdir do |folder|
      page = File.join(folder, "page.md")
      File.write(page, "# A `to_a` call\n[a](#a-to_a-call) [b](page.md#b) [c\nd](c.md) `e[0](f)`\n```\n# B\n```\n")

      assert_equal %w[page.md#b c.md], broken_links(page)
    end
  end

  private

  def prose(page) = File.read(page, encoding: "UTF-8").gsub(/^```.*?^```$/m, "")

  def links(page) = prose(page).gsub(/`[^`]*`/, "").scan(/\]\(([^)\s]+)\)/).flatten.grep_v(/\A\w+:/)

  def broken_links(page)
    links(page).reject do |link|
      path, anchor = link.split("#", 2)
      target = path.empty? ? page : File.expand_path(path, File.dirname(page))
      File.exist?(target) && (anchor.nil? || anchors(target).include?(anchor))
    end
  end

  # As GitHub makes them.
  def anchors(page) = prose(page).scan(/^#+ (.+)$/).flatten.map { _1.downcase.delete("^a-z0-9_ -").tr(" ", "-") }
end
