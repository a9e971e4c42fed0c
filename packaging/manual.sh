#!/bin/sh
# Prints the man page, from what the program says of itself: manual.sh TRUEPROF
set -eu
program=$1
escape() { sed 's/\\/\\e/g; s/-/\\-/g; s/^[.'"'"']/\\\&&/'; }

# An option is described once, under the first command that has it.
describe() {
    escape | awk '
        /^trueprof [a-z]*: / { print ".SS " substr($2, 1, length($2) - 1); sub(/^[^:]*: /, "")
                               print toupper(substr($0, 1, 1)) substr($0, 2) "."; shared = 0; next }
        /^trueprof: / { print ".SS pprof'"'"'s command line\nWith no report, it starts the prompt."; shared = 0; next }
        /^usage: / { sub(/^usage: /, ""); print ".PP\n.B " $0; next }
        /^examples:/ { print ".PP\n.EX"; part = "examples"; next }
        /^options:/ { print ".EE"; part = "options"; next }
        /^$/ { next }
        part == "examples" { print; next }
        seen[$0]++ { if (!shared++) print ".PP\nIt shares options with the commands above."; next }
        { sub(/^ +/, ""); split($0, halves, /  +/); print ".TP\n.B " halves[1] "\n" halves[2] }'
}

cat <<END
.TH TRUEPROF 1 "" "$("$program" --version)"
.SH NAME
trueprof \\- profile the CPU time and heap of unmodified programs
.SH SYNOPSIS
.B trueprof
.I COMMAND
[options] ...
.SH DESCRIPTION
trueprof records profiles, writes them as pprof files or Perfetto traces, and reads those of other tools.
Options take one dash or two.
The manual, one topic a page, is in share/doc/trueprof under the same prefix.
.SH COMMANDS
END
{
    "$program" --help | awk '/^  [a-z]/ { print $1 }' | while read -r verb; do "$program" "$verb" --help; done
    "$program" -top --help
} | describe
cat <<'END'
.SH EXIT STATUS
A recording exits as its program did.
Otherwise 1 is a regression found by diff, 2 is any failure, and 3 is a loss found by health.
.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off.
.TP
.B DEBUGINFOD_URLS, PPROF_BINARY_PATH
Where debug information and binaries are sought.
.TP
.B PPROF_TMPDIR
Where copies of fetched profiles go.
.TP
.B TRUEPROF_PUSH_USER, TRUEPROF_PUSH_PASSWORD, TRUEPROF_PUSH_TOKEN, TRUEPROF_PUSH_TENANT
Credentials for \-\-push.
.SH SEE ALSO
.BR perf (1)
END
