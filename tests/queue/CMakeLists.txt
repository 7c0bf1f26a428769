tickwheel_test(model SOURCES seeded.c model.c LIBRARIES tickwheel)
tickwheel_test(numbers SOURCES numbers.c LIBRARIES tickwheel)
tickwheel_test(real_clock SOURCES real_clock.c LIBRARIES tickwheel)
tickwheel_test(timers SOURCES timers.c LIBRARIES tickwheel)

tickwheel_test(queue SOURCES queue.c LIBRARIES tickwheel)
target_compile_definitions(test_queue_queue PRIVATE EXPECTED_VERSION="${PROJECT_VERSION}")

tickwheel_test(system_calls SOURCES system_calls.c LIBRARIES tickwheel-objects)
target_link_options(test_queue_system_calls PRIVATE
  LINKER:--wrap=clock_gettime,--wrap=timerfd_create,--wrap=timerfd_settime)
