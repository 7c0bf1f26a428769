# Draws the benchmark's results as SVG:
#
#     tickwheel-bench --sizes 100,1k,10k,100k,1M --csv results.csv
#     gnuplot -c bench/charts.gp results.csv FOLDER
#
# It writes churn.svg, hold.svg, keepalive.svg and storm.svg, against the number of timers.
# The files of several runs may be joined with cat, smaller sizes first.
# Storm is drawn by its steady figure, which needs several rounds to see through pauses.

if (ARGC != 2) {
    exit error "usage: gnuplot -c charts.gp RESULTS.csv FOLDER"
}
results = ARG1
folder = ARG2
set datafile separator ","
set datafile missing NaN

# The columns of the current row. A function must have an argument, so these ignore one.
workload(_) = strcol(1)
timers(_) = column(2)
subject(_) = strcol(5)
metric(_) = strcol(6)
median(_) = column(7)

contains(list, item) = strstrt(" ".list." ", " ".item." ") > 0
metric_of(name) = name eq "storm" ? "steady_worst_us" : "time_ns"
belongs(name) = workload(0) eq name && metric(0) eq metric_of(name)
with(list, item) = contains(list, item) ? list : list." ".item

# Ours are blue and heavy. Every subject keeps its colour and its mark from chart to chart.
ours = "wheel queue-at queue-delay"
known = ours." libuv libevent libevent-common libev libev-lazy asio"
colours = "#08306b #1f78d1 #6bb8e8 #d62728 #e67e00 #c9a400 #2a9235 #7cc46f #8c564b"
colours = colours." #8e44ad #e065b5 #444444 #11998e #999999"
marks = "7 5 9 6 4 8 10 12 14 1 2 3 13 11"
stats results using (metric(0) eq "metric" ? 0 : (known = with(known, subject(0)), 0)) nooutput
place(name) = sum [i = 1:words(known)] (word(known, i) eq name ? i : 0)
colour(name) = word(colours, (place(name) - 1) % words(colours) + 1)
mark(name) = int(word(marks, (place(name) - 1) % words(marks) + 1))
width(name) = contains(ours, name) ? 3 : 1.5
dash(name) = name eq "floor" ? 2 : 1

workloads = "churn hold keepalive storm"
array units = ["ns per cancel and start", "ns per expiry", "ns per push", "longest tick, µs"]

set tics nomirror
set border 3 linecolor "#666666"

do for [w = 1:words(workloads)] {
    name = word(workloads, w)
    present = ""
    stats [*:*][*:*] results \
        using (belongs(name) ? (present = with(present, subject(0)), 1) : 0) nooutput
    if (words(present) == 0) {
        continue
    }

    stats [*:*][*:*] results using (belongs(name) ? timers(0) : NaN) nooutput
    set xrange [STATS_min / 1.2:STATS_max * 1.2]

    set terminal svg size 820,480 font "sans-serif,14" background "white" noenhanced
    set output folder."/".name.".svg"
    set title name.": ".units[w]." (lower is better)"
    set logscale xy
    set xlabel "timers"
    set xtics ("100" 1e2, "1,000" 1e3, "10,000" 1e4, "100,000" 1e5, "1,000,000" 1e6, \
               "10,000,000" 1e7)
    set format y "%.8g"
    set grid ytics mytics linetype 1 linecolor "#cccccc", linetype 1 linecolor "#f0f0f0"
    set key outside right top Left reverse
    plot for [each in present] results \
        using (timers(0)):(belongs(name) && subject(0) eq each ? median(0) : NaN) \
        with linespoints title each linecolor rgb colour(each) pointtype mark(each) pointsize 0.7 \
        linewidth width(each) dashtype dash(each)
    unset logscale
}
