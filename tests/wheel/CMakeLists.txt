tickwheel_test(calls SOURCES test_calls.c LIBRARIES tickwheel)
tickwheel_test(model SOURCES test_model.c model.c LIBRARIES tickwheel)
tickwheel_test(pacing SOURCES test_pacing.c LIBRARIES tickwheel)
