# frozen_string_literal: true

# Fails unless YARD has words for every class and method that a user can reach, and each method has an example and an
# RBS type. `rake test:manual` runs the examples.
require "pararuby"
require "rbs"
require "yard"

YARD::CLI::Yardoc.run("--no-output", "--no-save", "--no-stats", "--no-progress", "--fail-on-warning")
loader = RBS::EnvironmentLoader.new(core_root: nil).tap { _1.add(path: Pathname("sig")) }
declarations = RBS::Environment.from_loader(loader).class_decls.transform_keys { _1.to_s.delete_prefix("::") }

# `profile` gives a Profile, whose name is private.
modules = [ParaRuby, ParaRuby.const_get(:Profile), *ParaRuby.constants.map { ParaRuby.const_get(_1) }.grep(Module)]

described = ->(path) { !YARD::Registry.at(path)&.docstring&.all.to_s.empty? }
# An alias has the tags of its original.
illustrated = ->(path) { YARD::Registry.at(path)&.then { _1.has_tag?(:example) || _1.has_tag?(:private) } }

faults = modules.flat_map do |owner|
  members = declarations.fetch(owner.name).decls.flat_map { _1.decl.members }
  typed = members.filter_map do |member|
    name = member.respond_to?(:new_name) ? member.new_name : (member.name if member.respond_to?(:kind))
    "#{owner}#{member.kind == :singleton ? "." : "#"}#{name}" if name
  end
  methods = owner.singleton_methods(false).map { "#{owner}.#{_1}" } +
            owner.public_instance_methods(false).map { "#{owner}##{_1}" }
  constructor = "#{owner}#initialize" if described["#{owner}#initialize"]
  [owner.name, *methods].reject(&described).map { "#{_1} has no comment" } +
    [*methods, *constructor].reject(&illustrated).map { "#{_1} has no example" } +
    (methods - typed).map { "#{_1} has no signature" }
end
abort faults.join("\n") if faults.any?
