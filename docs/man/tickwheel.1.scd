tickwheel(1)

# NAME

tickwheel - measure timers on this machine, or serve echo with idle timeouts

# SYNOPSIS

*tickwheel load* [_flag_...]++
*tickwheel serve* [_flag_...]++
*tickwheel* [_command_] *--help*++
*tickwheel --version*

# DESCRIPTION

A flag's value follows a space or an equals sign. Results go to standard output,
progress and errors to standard error. Standard input and standard error may be
closed. If standard output cannot be written, the program says so and fails. A
pipe whose reader has gone ends it with SIGPIPE.

# LOAD

*tickwheel load* starts timers on the real clock, waits for them, and checks
each one against clock reads of its own. It reports what they cost and how late
they were; on a terminal, with a progress bar and a histogram. Ctrl-C or SIGTERM
ends the run and reports the part that ran; that alone is no failure.

The report also counts the workers' passes, and those that ended with work left.
If many did, timers came due together, or faster than they could be called.

*--timers* _count_
	How many to start, up to 100M. A number that cannot fit in memory is
	refused before any starts: the machine's, the container's as far as libuv
	can tell, or what *ulimit* allows. The default is 1M.

*--delay* _range_
	Each delay is drawn evenly from this range. The default is 1s..3s.

*--seed* _count_
	Seeds the draw, so that a run can be repeated. The default is 1.

*--period* _duration_, *--calls* _count_
	Given together, these make the timers periodic. Each stops itself after
	that many calls, and makes up any that a stall held back. By default a
	timer is called once.

*--cancel* _share_
	Cancel this share of the timers as soon as the last has started. The
	default is 0.

*--workers* _count_
	Threads that call timers. The default is 1.

*--threads* _count_
	Threads that start timers. The default is 1.

*--tick* _duration_
	Deadlines round up to this. The default is 1ms.

*--json*
	Print one object in place of the report. Its keys are *started*, *fired*
	(calls), *cancelled*, *aborted*, *early*, *lost*, *too_often*, *lateness_ns*
	(with *p50*, *p99*, *p999* and *max*), *start_ns* (for one start),
	*cpu_ns_per_timer*, *peak_rss_bytes*, *library_bytes_per_timer* (null in a
	run too small to tell), *passes*, *unfinished_passes*, *elapsed_ns* and
	*interrupted*.

# SERVE

*tickwheel serve*, for Linux only, is a TCP echo server that closes quiet
connections, to show how a client takes that. Its first line of output is
"listening on _host_:_port_". On SIGINT or SIGTERM it closes everything, prints
its totals and exits with 0. They count connections by how they ended, the bytes
echoed, and the passes over the timers that ended with work left.

Bytes come back in order, even after the client has shut down its sending side.
While a client does not read, the server does not read from it. When descriptors
run out, new connections wait until some are free.

When the server ends a connection, at a limit or at its exit, it gives the client
up to 2 s to receive the rest of the echo. Meanwhile it discards further input.
A client that sends after that gets a reset, and may lose the rest.

A client that reads slowly is not idle as long as TCP shows that it reads. TCP
shows it only once a good part of the client's receive buffer is free. So the
client must read that much, 64 KiB or more on loopback, within the idle limit.

*--listen* _address_
	The default is 127.0.0.1:7000. A port that is in use is an error.

*--idle* _duration_
	Close a connection when no byte has moved either way for this long, or
	with *none*, never. The default is 10s.

*--lifetime* _duration_
	Close a connection at this age, busy or not. The default is *none*.

*--workers* _count_
	Threads, each with a listener and a timer queue. The default is 1.

*--max-connections* _count_
	A limit for all workers together. Further clients wait in the backlog. The
	default is as many as the limit on descriptors allows.

# VALUES

_duration_
	A number and a unit: 100us, 250ms, 1.5s, 2m, 1h30m. Only 0 needs no unit.
	The units are ns, us, ms, s, m, h and d, in either case, or spelled out.

_range_
	Two durations, the shorter first, as in 1s..3s; or just one.

_count_
	A whole number: 1000000, 1_000_000, 1e6, 10k, 1.5M. A small m is a million too.
	Commas, spaces or apostrophes may mark the thousands, as in 1,000,000. What
	readers would take in two ways is refused, such as 10.000 and 1,500k.

_share_
	From 0 to 1, or a percentage: 0.3, 30%.

_address_
	A host and a port: 127.0.0.1:7000, [::1]:7000, localhost:7000. Port 0
	picks a free one.

# EXIT STATUS

0 is success, and 2 a wrong command, flag or value. 1 means that the run failed.
For *load* that includes a timer that was early, lost or called too often.

# EXAMPLES

The first runs request deadlines, of which nine in ten are never reached. The
second drops clients after half a second of silence, on any free port.

```
tickwheel load --timers 100k --delay 2s --cancel 90%
tickwheel serve --listen 127.0.0.1:0 --idle 500ms
```

# SEE ALSO

*tickwheel*(7), *tw_manager*(3), *tw_queue*(3)
