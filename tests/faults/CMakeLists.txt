# --wrap acts only on the objects of one link, so the libraries' objects are linked in directly.
set(wrapped malloc calloc free mmap munmap uv_thread_create_ex uv_thread_join
            timerfd_create eventfd uv_loop_init uv_poll_init)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

tickwheel_test(requests SOURCES layers.c manager.c inject.c ../uv/guests.c
               LIBRARIES tickwheel-objects tickwheel-uv-objects)
target_link_options(test_faults_requests PRIVATE ${wrapped})
