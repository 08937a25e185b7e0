#!/usr/bin/env bash
# Identity resolution from Debezium. The .tsv files stand in for the connector: a key and an event a line.
source "$(dirname "$0")/../common.sh"
use_services
topic=crm-$RUN.public.identifiers
produce() { services produce "$topic" --reader-property parse.key=true --reader-property null.marker=tombstone; }
person=/views/people/clusters/customer:1

say "The table's snapshot: customers 1, 2 and 3 are one person"
services topics --create --topic "$topic" --partitions 1
produce <snapshot.tsv
start_pipeline
until_it_prints '"customer:3"' api $person
api $person

say "Why 1 and 3 are"
api '/path?from=customer:1&to=customer:3'

say "Customer 3's phone is deleted, and a typo in customer 4's address is corrected"
produce <changes.tsv
until_it_prints '"customer:4"' api $person
api $person
api '/path?from=customer:1&to=customer:3'
linger
