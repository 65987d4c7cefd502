#!/bin/sh
# The whole study, in about two hours on two cores with bfloat16. Run it again, and it resumes.
# The folders go under studies/, and the scores and short reports are copied beside this file.
set -e
here=$(dirname "$0")

for part in says can does population shaping; do
    psymeter run "$here/$part.toml" --no-report
done

psymeter report studies/says-can-does
psymeter scores studies/says-can-does --format csv > "$here/scores.csv"
cp studies/says-can-does/report.pdf "$here/report.pdf"

for part in population shaping; do
    psymeter report "studies/$part" --scoring weighted
    psymeter scores "studies/$part" --scoring weighted --format csv > "$here/$part-scores.csv"
    cp "studies/$part/report.pdf" "$here/$part-report.pdf"
done
