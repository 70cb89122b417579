pararuby_sources(sources compiler)
add_library(pararuby_compiler SHARED ${sources})
pararuby_use_protocol(pararuby_compiler)
