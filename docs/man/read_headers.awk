# usage: awk -v folder=FOLDER -v version=VERSION -f read_headers.awk -f write_pages.awk HEADER...
#
# Collects man pages from the public headers, as clang-format lays them out. A header's first
# comment is the header's own page. After that, an entry is a comment and the declarations straight
# below it. Each entry gets a page, unless its comment is missing or begins "The same" or "As tw_":
# then it joins the page before. The public members of a type are entries on the type's page.

function header_page(header) {
    return header ~ /\.h$/ ? "tw_" substr(header, 1, length(header) - 2) : header
}

function qualified(name, header) {
    return header ~ /\.hpp$/ ? "tickwheel::" name : name
}

# The last word before any parameters or value.
function name_in(code) {
    sub(/^template <[^>]*> /, "", code)
    sub(/\(\*/, "", code)
    sub(/( = | : |[()]| [0-9]+$).*/, "", code)
    sub(/.*[ *&]/, "", code)
    return qualified(code, header)
}

function open_page(name,    clause) {
    page = page_of[name] = name
    header_of[page] = header
    clause = comment
    gsub(/\n/, " ", clause)
    sub(/[.;] .*/, "", clause)
    summary[page] = mark_up(clause)
    if (page != header_page(header))
        children[header_page(header)] = children[header_page(header)] " " page
}

function add_name(name) {
    if (!(name in page_of) && name !~ /operator/) {
        page_of[name] = page
        other_names[page] = other_names[page] ", " name
    }
}

function choose_page(name) {
    if (name in page_of)
        page = page_of[name]
    else if (entry != "" || comment ~ /^($|The same|As tw_)/ || name ~ /operator/)
        add_name(name)
    else
        open_page(name)
}

# A page begins with its first comment. Later ones stand below the declarations that they describe.
function describe() {
    if (page in description)
        description[page] = description[page] ".PP\n" entry ".RS 4\n" prose(comment) ".RE\n"
    else
        description[page] = prose(comment)
    mentions[page] = mentions[page] " " comment
    comment = entry = ""
}

function declare(code) {
    sub(/^(TW_API|TW_[A-Z_]+_) /, "", code)
    sub(/ [{]( .*)?[}]$|[,;]$/, "", code) # a body on the same line
    if (code ~ /\(/)
        sub(/ : .*/, "", code) # a constructor's initialisers
    if (index(entry, hanging(code)) > 0) # as in both branches of an #if
        return

    if (scope == "") {
        choose_page(name_in(code))
        synopsis[page] = synopsis[page] hanging(code)
    } else if (code ~ /^TW_/) {
        add_name(name_in(code))
    }
    mentions[page] = mentions[page] " " code
    entry = entry hanging(code)
    if (scope == "struct" || scope == "enum") # only a class's members share a comment
        describe()
}

# Goes into the braces of a public type, and skips all others.
function open_braces(code, indent) {
    if (scope == "" && (comment ~ /^Private\./ || code == "namespace detail")) {
        skip_to = code ~ /^namespace/ ? "^} // namespace" : "^}"
    } else if (scope != "" || code ~ /\(/) {
        declare(code)
        skip_to = "^" indent "}"
    } else {
        declare(code)
        describe()
        scope = code ~ /enum / ? "enum" : code ~ /class / ? "class" : "struct"
    }
}

FNR == 1 {
    header = FILENAME
    sub(/.*\//, "", header)
    page = skip_to = ""
}

/^private:/ { scope = "" }
scope == "class" { mentions[page] = mentions[page] " " $0 } # a method's body names its C call

skip_to != "" {
    if ($0 ~ skip_to)
        skip_to = ""
    next
}

{
    while (sub(/\\$/, "") && (getline rest) > 0)
        $0 = $0 rest
    line = $0
    sub(/^ +/, "", line)
}

line ~ /^private:/ { skip_to = "^}" }
line ~ /^\/\* The rest is private/ { skip_to = "^the end of the file$" }
line ~ /^#define TW_[A-Z_]*[A-Z][ (]/ { declare($1 " " $2 ($3 ~ /^[0-9]+$/ ? " " $3 : "")) }
line ~ /^(#|extern "C|[a-z]+:$|TW_[A-Z_]+_$|\/\* NOLINT)/ { next }
line ~ /^(typedef struct [a-z_]+|struct|class) [A-Za-z_]+;/ { next } # only a forward declaration

line ~ /^(\/\*|\*|}|$)/ && entry != "" { describe() }
line ~ /^}/ { scope = "" }
line ~ /^(}|$)/ { comment = ""; next }

line ~ /^(\/\*|\*)/ {
    if (line != "/*" && line != "*/") {
        gsub(/^(\/\*|\*) ?| \*\/$/, "", line)
        comment = comment line "\n"
    }
    if (page == "" && /\*\/$/) {
        open_page(header_page(header))
        describe()
    }
    next
}

# An enum with no name goes by that of its first constant.
line == "enum {" {
    getline line
    split(line, words)
    open_page(words[1])
    describe()
    scope = "enum"
}

# A comment beside a member.
match(line, / +\/\* .* \*\/$/) {
    comment = comment substr(line, index(line, "/* ") + 3)
    sub(/ \*\/$/, "\n", comment)
    line = substr(line, 1, RSTART - 1)
}

{
    code = code " " line
    gsub(/  +/, " ", code)
    sub(/^ /, "", code)
    if (sub(/ [{]$/, "", code))
        open_braces(code, substr($0, 1, match($0, /[^ ]/) - 1))
    else if (code ~ /[;}]$/ || scope == "enum")
        declare(code)
    else
        next
    code = ""
}

/every other field is private/ { scope = ""; skip_to = "^}" }
