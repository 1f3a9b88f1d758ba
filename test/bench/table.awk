# Lines of CONTENDER ROW TIME UNIT become a Markdown table. The first contender is Zest.
BEGIN {
    count = split(contenders, names, " ")
    split("v1=Intel v1,v2=Intel v2,opencl=Intel OpenCL,cuda=CUDA C", pairs, ",")
    for (i in pairs) { split(pairs[i], pair, "="); heading[pair[1]] = pair[2] }
}

NF == 4 && $4 ~ /^[num]s$/ {
    if (!($2 in unit)) rows[++row_count] = $2
    unit[$2] = $4
    if (!(($1, $2) in best) || $3 < best[$1, $2]) best[$1, $2] = $3
}

function time_of(name, row, time) {
    if (!((name, row) in best)) return ""
    time = best[name, row]
    return sprintf(time < 10 ? "%.2f %s" : time < 100 ? "%.1f %s" : "%.0f %s", time, unit[row])
}

END {
    printf "### %s\n\n| | Zest |", title
    for (i = 2; i <= count; i++) printf " %s |", heading[names[i]]
    printf "%s\n|---|", (count > 1 ? " Speed-up |" : "")
    for (i = 1; i <= count + (count > 1); i++) printf "--:|"
    print ""
    for (r = 1; r <= row_count; r++) {
        row = rows[r]
        fastest = 0
        printf "| %s |", row
        for (i = 1; i <= count; i++) {
            printf " %s |", time_of(names[i], row)
            if (i > 1 && (names[i], row) in best && (!fastest || best[names[i], row] < fastest))
                fastest = best[names[i], row]
        }
        if (fastest) {
            ratio = fastest / best[names[1], row]
            logs += log(ratio)
            if (!ratios++ || ratio < worst) worst = ratio
            printf " %.2f |", ratio
        } else if (count > 1) printf " |"
        print ""
    }
    if (ratios) printf "\nGeometric mean %.2f, worst %.2f.\n", exp(logs / ratios), worst
    print ""
}
