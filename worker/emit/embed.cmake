# Run as a script: writes OUTPUT, which defines embedded_files() from the headers in ROOT/kernels.
file(GLOB_RECURSE paths RELATIVE "${ROOT}" "${ROOT}/kernels/*.h")
set(entries "")
foreach(path IN LISTS paths)
  file(READ "${ROOT}/${path}" contents)
  string(APPEND entries "    {\"${path}\", R\"embedded(${contents})embedded\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"worker/emit/embedded_files.h\"

namespace pararuby::emit {

constexpr EmbeddedFile kEmbeddedFiles[]{
${entries}};

std::span<const EmbeddedFile> embedded_files() { return kEmbeddedFiles; }

}
")
