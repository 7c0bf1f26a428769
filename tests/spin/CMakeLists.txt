find_program(SPIN spin)

# Spin's exit status does not give its verdict, so its report is matched instead.
function(spin_test name verdict)
  if(NOT SPIN)
    add_test(NAME spin.${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: spin is not installed")
    set_tests_properties(spin.${name} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
    return()
  endif()

  # It writes and compiles its verifier in the working directory, so each test has its own.
  configure_file(manager.pml ${name}/manager.pml COPYONLY)
  add_test(NAME spin.${name} COMMAND ${SPIN} ${ARGN} -run -O0 -DSAFETY -w22 manager.pml
           WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(spin.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION ${verdict}
    FAIL_REGULAR_EXPRESSION "depth too small;out of memory"
    TIMEOUT 120)
endfunction()

spin_test(verifies "errors: 0")
foreach(safeguard shard_lock worker_lock claim cut batch_hold wake_up)
  string(TOUPPER ${safeguard} macro)
  spin_test(fails_without_the_${safeguard} "assertion violated" -DNO_${macro})
endforeach()
