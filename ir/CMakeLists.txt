pararuby_library(pararuby_ir FOLDERS . analysis passes USES pararuby_support)
