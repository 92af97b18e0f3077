# Turns a page of docs/ into scdoc, so that the manual and the man pages have one source.
#
#     awk -v page='utally(1)' -v summary='...' -v version=... -v topics='packs ...' \
#         -f md2scd.awk docs/commands.md
#
# It knows the Markdown that those pages use: headings, paragraphs, lists, fenced code, tables,
# `code`, **bold** and links. A table is too wide for a terminal, so each row becomes a heading with
# its other cells indented below.

function escape(text)
{
    gsub(/[\\*_+]/, "\\\\&", text)
    return text
}

# A file that has no man page keeps its name, which leads to /usr/share/doc/utally.
function reference(file,    topic)
{
    topic = file
    sub(/\.md$/, "", topic)
    if (topic == "commands")
        return "utally(1)"
    return index(" " topics " ", " " topic " ") ? "utally-" topic "(7)" : file
}

function unlink(text,    link, target)
{
    gsub(/!\[[^]]*\]\([^)]*\)/, "", text) # pictures
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 2)
        target = substr(link, index(link, "](") + 2)
        link = substr(link, 1, index(link, "](") - 1)
        sub(/#.*/, "", target)
        if (target != "")
            link = target == link ? reference(target) : link " (see " reference(target) ")"
        text = substr(text, 1, RSTART - 1) link substr(text, RSTART + RLENGTH)
    }
    return text
}

function inline(text,    parts, count, i, result)
{
    count = split(text, parts, "`")
    for (i = 1; i <= count; i++) {
        if (i % 2 == 0) {
            result = result "*" escape(parts[i]) "*"
            continue
        }
        gsub(/\*\*/, "", parts[i])
        result = result escape(unlink(parts[i]))
    }
    # These would begin a list, a table, a comment or a heading.
    return result ~ /^[-.;#[|\]:]/ ? "\\" result : result
}

function emit(line)
{
    if (line != "" || !after_blank)
        print line
    after_blank = line == ""
}

function flush()
{
    if (paragraph != "")
        emit(bullet inline(paragraph))
    paragraph = bullet = ""
}

function heading(level, text)
{
    flush()
    gsub(/`/, "", text)
    emit("")
    emit(level " " text)
    emit("")
    in_section = 1
}

function split_row(line, cells,    count, i)
{
    gsub(/\\\|/, "\001", line)
    gsub(/^\| *| *\| *$/, "", line)
    count = split(line, cells, / *\| */)
    for (i = 1; i <= count; i++)
        gsub(/\001/, "|", cells[i])
    return count
}

function table_row(line,    cells, count, i, body, title)
{
    count = split_row(line, cells)
    emit(inline(cells[1]))
    for (i = 2; i <= count; i++) {
        title = count > 2 && columns[i] != "" ? columns[i] ": " : ""
        if (cells[i] != "")
            body = body (body == "" ? "" : "++\n") "\t" inline(title cells[i])
    }
    emit(body)
    emit("")
}

NR == 1 {
    name = page
    sub(/\(.*/, "", name)
    if (summary == "")
        summary = tolower(substr($0, 3, 1)) substr($0, 4)
    printf "%s \"utally %s\"\n\n# NAME\n\n%s - %s\n", page, version, name, summary
}

/^ *```/ {
    flush()
    if (!in_code)
        emit("")
    emit("\t```")
    if (in_code)
        emit("")
    in_code = !in_code
    next
}
in_code {
    gsub(/\\/, "&&")
    emit("\t" $0)
    next
}

/^# / { next }
/^## / { heading("#", toupper(substr($0, 4))); next }
/^###+ / { heading("##", substr($0, index($0, " ") + 1)); next }
/^$/ { flush(); emit(""); in_table = 0; next }
!in_section { heading("#", "DESCRIPTION") }

/^\|[-:| ]*$/ { next }
/^\|/ && in_table { table_row($0); next }
/^\|/ { flush(); emit(""); split_row($0, columns); in_table = 1; next }

match($0, /^ *(-|[0-9]+\.) /) {
    item = substr($0, RLENGTH + 1)
    flush()
    bullet = $1 == "-" ? "- " : ". "
    paragraph = item
    next
}
{
    sub(/^ +/, "")
    paragraph = paragraph (paragraph == "" ? "" : " ") $0
}

END {
    heading("#", "SEE ALSO")
    count = split("commands " topics, others)
    for (i = 1; i <= count; i++) {
        if (reference(others[i]) != page)
            paragraph = paragraph (paragraph == "" ? "" : ", ") reference(others[i])
    }
    flush()
}
