# cmake -DOUTPUT=FILE.c -P embed_page.cmake: replaces each @include(FILE) of page/index.html with
# that file, and writes the whole page as a C array.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page/index.html page)
string(REGEX MATCHALL "@include\\([^)]+\\)" directives "${page}")
foreach(directive IN LISTS directives)
  string(REGEX REPLACE "@include\\((.+)\\)" "\\1" name "${directive}")
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} content)
  string(REPLACE "${directive}" "${content}" page "${page}")
endforeach()

string(HEX "${page}" digits)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE ${OUTPUT} "const unsigned char embedded_page[] = {${bytes}0};\n")
