tickwheel_test(model SOURCES test_model.c model.c LIBRARIES tickwheel)
tickwheel_test(numbers SOURCES test_numbers.c LIBRARIES tickwheel)
tickwheel_test(real_clock SOURCES test_real_clock.c LIBRARIES tickwheel)
tickwheel_test(timers SOURCES test_timers.c LIBRARIES tickwheel)

tickwheel_test(queue SOURCES test_queue.c LIBRARIES tickwheel)
target_compile_definitions(test_queue_queue PRIVATE EXPECTED_VERSION="${PROJECT_VERSION}")

tickwheel_test(system_calls SOURCES test_system_calls.c LIBRARIES tickwheel-objects)
target_link_options(test_queue_system_calls PRIVATE
  LINKER:--wrap=clock_gettime,--wrap=timerfd_create,--wrap=timerfd_settime)
