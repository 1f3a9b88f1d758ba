# Draws the tables of test/bench/compare as SVG: a bar for each mean, and a dot for each row.
BEGIN { FS = " *\\| *"; left = 360; per_doubling = 62; least = -1; most = 6; top = 44; step = 30 }

function x_of(ratio, doublings) {
    doublings = log(ratio) / log(2)
    doublings = doublings < least ? least : doublings > most ? most : doublings
    return left + (doublings - least) * per_doubling
}

/^### / { title = substr($0, 5); dots = ""; y = top + bars * step }

/^\|/ && $(NF - 1) ~ /^[0-9.]+$/ {
    dots = dots sprintf("<circle cx='%.1f' cy='%d' r='3'/>", x_of($(NF - 1)), y + 10)
}

/^Geometric mean/ {
    split($0, words, /[ ,]+/)
    from = x_of(words[3] < 1 ? words[3] : 1)
    to = x_of(words[3] < 1 ? 1 : words[3])
    body = body sprintf("<text x='8' y='%d'>%s</text>\n", y + 15, title)
    body = body sprintf("<text x='%d' y='%d' text-anchor='end' font-weight='bold'>%s×</text>\n", left - 10, y + 15, words[3])
    body = body sprintf("<rect x='%.1f' y='%d' width='%.1f' height='20' fill='#f5b83d'/>\n", from, y, to - from)
    body = body "<g fill='#333' fill-opacity='.55'>" dots "</g>\n"
    bars++
}

END {
    bottom = top + bars * step
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12' fill='#222'>\n", x_of(2 ^ most) + 24, bottom + 24
    print "<rect width='100%' height='100%' fill='white'/>"
    print "<text x='8' y='22' font-size='14' font-weight='bold'>Speed-up over the fastest peer (bar: geometric mean; dots: single rows)</text>"
    for (d = least; d <= most; d++) {
        printf "<path d='M%d %dV%d' stroke='%s'/>", x_of(2 ^ d), top - 6, bottom, d ? "#ddd" : "#222"
        printf "<text x='%d' y='%d' text-anchor='middle'>%s×%s</text>\n", x_of(2 ^ d), bottom + 14, 2 ^ d, d == most ? "+" : ""
    }
    printf "%s</svg>\n", body
}
