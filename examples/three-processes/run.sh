#!/usr/bin/env bash
# Three processes on one machine, one of which is killed and comes back.
# To spread them over machines, change the hosts file and set GRAPHTIDE_SECRET.
source "$(dirname "$0")/../common.sh"
cluster=(--hosts hosts --workers 1)
join() { "$GRAPHTIDE" run pipeline.toml "${cluster[@]}" --process "$1" 2>>"process-$1.log" & }

mkdir edges
graphtide generate road --nodes 20000 -o edges/1.csv --updates changes.csv --update-count 5000

say "Start three processes"
join 1
join 2
victim=$!
start_pipeline "${cluster[@]}" --process 0
grep running graphtide.log
api '/views/groups/clusters?limit=3'

say "Kill process 2, let 5,000 changes arrive, and start it again"
kill -KILL $victim
wait $victim 2>/dev/null || true
mv changes.csv edges/2.csv
join 2
until_it_prints restored cat graphtide.log
grep -E 'generation|restored' graphtide.log
await_server

say "Compare with one fresh run"
graphtide components edges/1.csv --updates edges/2.csv --cluster-ids smallest -o fresh.csv 2>/dev/null
until_it_prints identical diff --brief --report-identical-files groups.csv fresh.csv
echo "The cluster has the same components."
api '/views/groups/clusters?limit=3'
linger
