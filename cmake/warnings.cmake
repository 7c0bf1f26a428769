# Turns on the project's warnings for a target. They are errors only under TICKWHEEL_STRICT, so
# that a newer compiler cannot break a user's build.
function(tickwheel_warnings target)
  if(MSVC)
    return()
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra)
  if(TICKWHEEL_STRICT)
    target_compile_options(${target} PRIVATE
      -Werror -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wcast-qual -Wundef -Wvla
      -Wformat=2 -Wwrite-strings
      "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
  endif()
endfunction()
