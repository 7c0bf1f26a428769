# Writes the pages that read_headers.awk has collected, in roff.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    return text ~ /^\./ ? "\\&" text : text
}

# Sets our names in bold, and what is between backquotes in italics.
function mark_up(text) {
    text = escape(text)
    gsub(/(tw|TW)_[A-Za-z0-9_]*/, "\\fB&\\fR", text)
    while (sub(/`/, "\\fI", text))
        sub(/`/, "\\fR", text)
    return text
}

# A comment as paragraphs. Lines that are indented by four keep their layout.
function prose(text,    lines, count, i, roff) {
    count = split(text, lines, "\n")
    for (i = 1; i < count; i++) {
        if (lines[i] ~ /^    /)
            roff = roff ".EX\n" escape(lines[i]) "\n.EE\n"
        else
            roff = roff mark_up(lines[i]) "\n"
    }
    return roff
}

# A declaration with a hanging indent, which breaks after a comma or a template's head.
function hanging(code) {
    code = mark_up(code)
    gsub(/ /, "\\ ", code)
    gsub(/,\\ /, ", ", code)
    gsub(/>\\ /, "> ", code)
    return ".in +4n\n.ti -4n\n" code "\n.in\n"
}

function contents(page,    pages, count, i, roff) {
    count = split(children[page], pages)
    for (i = 1; i <= count; i++)
        roff = roff ".TP 4\n.B " pages[i] other_names[pages[i]] "\n" summary[pages[i]] "\n"
    return count > 0 ? ".SH CONTENTS\n" roff : ""
}

function see_also(page,    words, count, i, name, seen, roff) {
    seen[page] = 1
    count = split(mentions[page], words, /[^A-Za-z0-9_]+/)
    words[++count] = header_page(header_of[page])
    words[++count] = header_of[page] ~ /\.hpp$/ ? "tickwheel.hpp" : ""
    for (i = 1; i <= count; i++) {
        name = words[i] ~ /^[A-Z][a-z]/ ? qualified(words[i], header_of[page]) : words[i]
        if (name in page_of && !seen[page_of[name]]++)
            roff = roff ".BR " name " (3),\n"
    }
    return roff ".BR tickwheel (7)"
}

function whole_page(page) {
    return ".TH " page " 3 \"\" \"tickwheel " version "\"\n.nr HY 0\n.nh\n.ad l\n" \
           ".SH NAME\n" page other_names[page] " \\- " summary[page] "\n" \
           ".SH SYNOPSIS\n.B #include <tickwheel/" header_of[page] ">\n.PP\n" synopsis[page] \
           ".SH DESCRIPTION\n" description[page] contents(page) ".SH SEE ALSO\n" see_also(page)
}

END {
    for (name in page_of) {
        file = folder "/" name ".3"
        print (page_of[name] == name ? whole_page(name) : ".so man3/" page_of[name] ".3") > file
        close(file)
    }
}
