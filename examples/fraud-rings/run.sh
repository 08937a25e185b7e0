#!/usr/bin/env bash
# Fraud rings from Kafka to PostgreSQL.
source "$(dirname "$0")/../common.sh"
use_services

say "Send 10,000 payments to Kafka"
graphtide generate payments --nodes 2000 --edges 10000 -o payments.jsonl --seeds known.csv
services topics --create --topic "payments-$RUN" --partitions 1
services produce "payments-$RUN" <payments.jsonl

say "The largest rings, from PostgreSQL"
start_pipeline
until_it_prints account-0 services psql -c "SELECT * FROM rings_$RUN WHERE node = 'account-0'"
services psql -c "
  SELECT component AS ring, count(*) AS accounts, min(node COLLATE \"C\") AS first_account
  FROM rings_$RUN GROUP BY ring ORDER BY accounts DESC LIMIT 5"

say "A new account takes a large sum from a ring"
echo '{"src":"account-32","dst":"newcomer","weight":9000,"timestamp":1700010000}' | services produce "payments-$RUN"
newcomer="SELECT node, component AS ring, label, score FROM rings_$RUN JOIN risk_$RUN USING (node) WHERE node = 'newcomer'"
until_it_prints newcomer services psql -c "$newcomer"
services psql -c "$newcomer"

say "What ties it to a known fraudster"
api '/path?from=newcomer&to=account-0'
linger
