tickwheel_test(calls SOURCES calls.c LIBRARIES tickwheel)
tickwheel_test(large SOURCES large.c LIBRARIES tickwheel)
tickwheel_test(model SOURCES seeded.c model.c LIBRARIES tickwheel)
tickwheel_test(pacing SOURCES pacing.c LIBRARIES tickwheel)
