# Draws the README's chart from the benchmark's CSV. bench/publish runs it.

if (ARGC != 2) {
    exit error "usage: gnuplot -c headline.gp RESULTS.csv CHART.svg"
}
results = ARG1

array titles = [ \
    "{/:Bold A few timers}\n100 pending: ns to cancel one and start it again", \
    "{/:Bold A million timers}\nns to cancel one and start it again", \
    "{/:Bold Many threads}\nns per start and cancel of a deadline, all threads together", \
    "{/:Bold A saturated libuv server}\nms by which deadlines are late (99th percentile)"]

# A line for each bar: its panel, its label, and the workload, timers, starters, subject and metric.
$bars << END
1 'tickwheel, given a deadline' churn 100 0 queue-at time_ns
1 'tickwheel, given a delay' churn 100 0 queue-delay time_ns
1 libev churn 100 0 libev time_ns
1 libevent churn 100 0 libevent time_ns
1 libuv churn 100 0 libuv time_ns
2 'tickwheel, given a deadline' churn 1000000 0 queue-at time_ns
2 'tickwheel, given a delay' churn 1000000 0 queue-delay time_ns
2 libev churn 1000000 0 libev time_ns
2 libevent churn 1000000 0 libevent time_ns
2 libuv churn 1000000 0 libuv time_ns
3 '1 thread: tickwheel' deadlines 1000 1 manager time_ns
3 '1 thread: libevent' deadlines 1000 1 libevent-locked time_ns
3 '4 threads: tickwheel' deadlines 1000 4 manager time_ns
3 '4 threads: libevent' deadlines 1000 4 libevent-locked time_ns
4 '2,000 requests: tickwheel' saturated 2000 0 adapter p99_ms
4 '2,000 requests: libuv' saturated 2000 0 uv-timer p99_ms
4 '14,000 requests: tickwheel' saturated 14000 0 adapter p99_ms
4 '14,000 requests: libuv' saturated 14000 0 uv-timer p99_ms
END

panel_of(bar) = int(word($bars[bar], 1))
label_of(bar) = word($bars[bar], 2)
is_row_of(bar) = strcol(1) eq word($bars[bar], 3) && strcol(2) eq word($bars[bar], 4) && \
                 strcol(3) eq word($bars[bar], 5) && strcol(5) eq word($bars[bar], 6) && \
                 strcol(6) eq word($bars[bar], 7)
colour_of(bar) = strstrt(label_of(bar), "tickwheel") > 0 ? 0x1f78d1 : 0xaaaaaa

set datafile separator ","
array medians[|$bars|]
do for [bar = 1:|$bars|] {
    stats results using (is_row_of(bar) ? column(7) : -1) nooutput
    if (STATS_max < 0) {
        exit error "the results lack the figure for: ".$bars[bar]
    }
    medians[bar] = STATS_max
}

# gnuplot reads an array as lines of text, which have no commas.
set datafile separator whitespace

set terminal svg size 960,470 font "sans-serif,14" background "white"
set output ARG2
set multiplot title "Shorter is better" textcolor "#666666" layout 2,2 \
    margins screen 0.23, 0.99, 0.03, 0.81 spacing screen 0.23, 0.18
unset key
unset xtics
set border 2 linecolor "#666666"
set style fill solid noborder

do for [panel = 1:|titles|] {
    first = 0
    longest = 0
    set ytics () nomirror scale 0 textcolor "black"
    do for [bar = 1:|$bars|] {
        if (panel_of(bar) == panel) {
            first = first == 0 ? bar : first
            last = bar
            longest = medians[bar] > longest ? medians[bar] : longest
            set ytics add (label_of(bar) bar)
        }
    }
    set title titles[panel] offset screen -0.08, 0
    set xrange [0:longest * 1.22]
    set yrange [last + 0.6:first - 0.6]
    plot medians every ::first - 1::last - 1 using ($2 / 2):1:($2 / 2):(0.36):(colour_of(int($1))) \
            with boxxyerror linecolor rgb variable, \
        medians every ::first - 1::last - 1 using 2:1:(sprintf("%.0f", $2)) \
            with labels left offset 0.4,0
}
unset multiplot
