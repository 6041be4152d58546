# Run as a script: writes the files in the list SOURCES into OUTPUT, a C++ source that defines what
# HEADER declares in NAMESPACE. Files are named by their paths below BASE, or without their
# folders. With COMPACT, comments and most spaces go, but lines keep their numbers, so that a
# driver's build log points into the files.

set(entries "")
foreach(source IN LISTS SOURCES)
  if(BASE)
    file(RELATIVE_PATH name ${BASE} ${source})
  else()
    get_filename_component(name ${source} NAME)
  endif()
  file(READ ${source} text)
  if(COMPACT)
    string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
    string(REGEX REPLACE "\n +" "\n" text "${text}")
    string(REGEX REPLACE " +\\\\\n" " \\\\\n" text "${text}")
    string(REPLACE ", " "," text "${text}")
    string(REGEX REPLACE " ([+*]) " "\\1" text "${text}")
    if(name MATCHES "\\.cl$")
      string(REGEX REPLACE " ([-=?<%]|[+=]=|&&) " "\\1" text "${text}")
    endif()
  endif()
  string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"${HEADER}\"

namespace tensorrt::${NAMESPACE} {

constexpr EmbeddedFile kFiles[] = {
${entries}};

std::span<const EmbeddedFile> EmbeddedFiles() { return kFiles; }

}  // namespace tensorrt::${NAMESPACE}
")
