#!/bin/sh
# Prints a C file that holds the page: embed.sh HTML CSS SCRIPT...
set -eu
html=$1 css=$2
shift 2
echo 'const char page_html[] = {'
{
    sed '/^<style>$/q' "$html"
    cat "$css"
    sed '1,/^<style>$/d' "$html" | sed '/^<script>$/q'
    cat "$@"
    sed '1,/^<script>$/d' "$html"
} | od -An -v -td1 | sed 's/[0-9][0-9]*/&,/g'
echo '0};'
