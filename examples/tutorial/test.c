/* Tests the server's idle timeout on the manual clock. See docs/tutorial.md. */
int server_main(void);

#define main server_main
#include "server.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

static void on_connect(uv_connect_t *request, int status)
{
    (void)request;
    if (status != UV_ECANCELED) /* the test may close its client before it hears of this */
        check(status, "connect");
}

static void expect_open(unsigned expected)
{
    if (open_connections != expected) {
        fprintf(stderr, "%u connections are open, not %u\n", open_connections, expected);
        exit(1);
    }
}

int main(void)
{
    uv_tcp_t client;
    uv_connect_t connecting;

    loop = uv_default_loop();
    check(tw_queue_new(&queue, &(tw_queue_options){.clock = TW_CLOCK_MANUAL}), "make the queue");
    start_listening();
    check(uv_tcp_init(loop, &client), "make a client");
    check(uv_tcp_connect(&connecting, &client, (struct sockaddr *)&address, on_connect), "connect");
    while (open_connections == 0)
        uv_run(loop, UV_RUN_ONCE);

    check(tw_queue_advance(queue, IDLE_LIMIT - TW_MS(1)), "advance the clock");
    expect_open(1);
    check(tw_queue_advance(queue, TW_MS(1)), "advance the clock");
    expect_open(0);
    puts("a silent client is dropped on time");

    uv_close((uv_handle_t *)&client, NULL);
    uv_close((uv_handle_t *)&listener, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    tw_queue_free(queue);
    check(uv_loop_close(loop), "close the loop");
    return 0;
}
