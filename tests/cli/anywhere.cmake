# What the program must do on every system, asked with nothing but its command line.
#
#   PROGRAM  the program, after its emulator if it has one
#   SYSTEM   the CMAKE_SYSTEM_NAME that it was built for
cmake_minimum_required(VERSION 3.21)

# Runs the program, and leaves its standard output in `output`.
function(expect arguments wanted_status pattern)
  separate_arguments(words UNIX_COMMAND "${arguments}")
  execute_process(COMMAND ${PROGRAM} ${words} TIMEOUT 60
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE errors)
  if(NOT status EQUAL wanted_status OR NOT "${output}${errors}" MATCHES "${pattern}")
    message(FATAL_ERROR "tickwheel ${arguments}: expected status ${wanted_status} and "
                        "\"${pattern}\", but got ${status} and:\n${output}${errors}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# A key that is missing stops the script too.
function(expect_member pattern)
  string(JSON value GET "${output}" ${ARGN})
  if(NOT value MATCHES "^${pattern}$")
    message(FATAL_ERROR "Expected ${ARGN} to be ${pattern} in ${output}")
  endif()
endfunction()

expect("load --timers 20001 --delay 1ms..200ms --workers 2 --threads 3 --seed 7 --json" 0 "^{")
expect_member(20001 started)
expect_member(20001 fired)
foreach(key cancelled aborted early lost too_often)
  expect_member(0 ${key})
endforeach()
foreach(key p50 p99 p999 max)
  expect_member("[1-9][0-9]*" lateness_ns ${key})
endforeach()
foreach(key start_ns peak_rss_bytes passes elapsed_ns)
  expect_member("[1-9][0-9]*" ${key})
endforeach()
expect_member("[0-9]+" unfinished_passes)
expect_member("[0-9]+" cpu_ns_per_timer)
expect_member("[0-9.]*" library_bytes_per_timer)
expect_member(OFF interrupted)

expect("load --timers 100 --delay 0 --period 1ms --calls 20 --tick 2ms" 0 "fired +2,000\n")
expect("load --timers=1,000 --delay 1h --cancel 100%" 0 "cancelled +1,000\n")
expect("load --timers 3 --delay 0 --threads 8 --workers 4" 0 "fired +3\n")

# A coarse tick shows as lateness: here 50 ms or more.
expect("load --timers 1k --delay 1ms..101ms --tick 100ms --json" 0 "^{")
expect_member("([5-9]|[1-9][0-9]+)[0-9][0-9][0-9][0-9][0-9][0-9][0-9]" lateness_ns max)

# The share is rounded to the nearest timer, and a periodic timer may be cancelled in mid-call.
expect("load --timers 9 --delay 1s --cancel 30%" 0 "fired +6\n.*cancelled +3\n")
expect("load --timers 2k --delay 0 --period 10us --calls 1e9 --tick 1us --cancel 1" 0
       "cancelled +2,000\n")

# Each system has its own getopt_long().
expect("load --delay nonsense --help" 0 "--timers N .*\\[1M\\]")
expect("load --timers" 2 "--timers '': expected a whole number")
expect("load --timers=" 2 "--timers '': expected a whole number")
expect("load --timers --json" 2 "--timers '--json'")
expect("load --idle 1s" 2 "unknown flag '--idle'")
expect("load --timers 5 --del=0" 2 "unknown flag '--del=0'")
expect("load --json=yes" 2 "--json 'yes': expected no value")
expect("load --timer 5" 2 "unknown flag '--timer'")
expect("load --t 1" 2 "unknown flag '--t'")
expect("load --json -xy" 2 "unknown flag '-xy'")
expect("load --delay 0 s" 2 "'s': expected a flag")

# Text stays text in the C locale, and in Windows's code page. Wine itself needs to be told UTF-8.
if(SYSTEM STREQUAL "Windows")
  set(ENV{LC_ALL} C.UTF-8)
else()
  set(ENV{LC_ALL} C)
endif()
expect("café" 2 "unknown command 'caf[^\\?]+':")

if(NOT SYSTEM STREQUAL "Linux")
  expect("serve --listen 127.0.0.1:0" 1 "only on Linux")
endif()
