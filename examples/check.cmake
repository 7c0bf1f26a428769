# Runs an example, and checks its exit status and its output.
#
#   COMMAND    the program, after its emulator if it has one
#   EXPECTED   a file with one regular expression for each line of output. If NAME.txt has a
#              NAME.stderr.txt beside it, that one is for standard error
#   ANY_ORDER  whether to sort the output first, because several threads write it
cmake_minimum_required(VERSION 3.21)

execute_process(COMMAND ${COMMAND} TIMEOUT 30
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE errors)
if(status EQUAL 77)
  message("Skipped: ${errors}")
  return()
endif()
message("${output}${errors}")
if(NOT status EQUAL 0)
  message(FATAL_ERROR "Expected exit status 0, but it was: ${status}")
endif()

function(compare text file)
  string(REGEX MATCHALL "[^\n]+" lines "${text}")
  if(ANY_ORDER)
    list(SORT lines)
  endif()
  file(STRINGS ${file} patterns)
  foreach(line pattern IN ZIP_LISTS lines patterns)
    if(NOT "${line}" MATCHES "^${pattern}$")
      message(FATAL_ERROR "Expected \"${pattern}\", but the line was \"${line}\"")
    endif()
  endforeach()
endfunction()

compare("${output}" ${EXPECTED})
cmake_path(REPLACE_EXTENSION EXPECTED stderr.txt)
if(EXISTS ${EXPECTED})
  compare("${errors}" ${EXPECTED})
endif()
