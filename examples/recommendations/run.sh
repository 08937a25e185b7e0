#!/usr/bin/env bash
# Live recommendations with personalized PageRank.
source "$(dirname "$0")/../common.sh"

say "For ada, who plays jazz"
start_pipeline
until_it_prints album: api /views/next/nodes/user:ada
api /views/next/nodes/user:ada

say "ada plays some Bach"
echo "ada,Cello Suites,20" >>plays.csv
until_it_prints Goldberg api /views/next/nodes/user:ada
api /views/next/nodes/user:ada

say "eve comes online"
echo user:eve >>online.txt
until_it_prints album: api /views/next/nodes/user:eve
api /views/next/nodes/user:eve
linger
