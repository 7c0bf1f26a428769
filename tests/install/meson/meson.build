# A user's project with tickwheel in subprojects/. Its warnings are errors, and apply there too.
project('user', 'c', default_options: ['warning_level=3', 'werror=true'])

tickwheel = dependency('tickwheel', version: '0.4.0', fallback: 'tickwheel')
tickwheel_uv = dependency('tickwheel-uv', version: '0.4.0', fallback: 'tickwheel')

executable('use_queue', '../use_queue.c', dependencies: tickwheel)
executable('use_polled', '../use_polled.c', dependencies: tickwheel)
executable('use_manager', '../use_manager.c', dependencies: tickwheel_uv)
shared_module('addon', '../use_manager.c', dependencies: tickwheel_uv)
