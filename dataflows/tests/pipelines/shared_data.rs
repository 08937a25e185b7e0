//! Real data, in the folder that `GRAPHTIDE_SHARED` names.

use std::io::Read;

use rdkafka::mocking::MockCluster;

use crate::model::spelt;
use crate::services::Topic;
use crate::site::*;

fn shared(name: &str) -> String {
    format!(
        "{}/{name}",
        std::env::var("GRAPHTIDE_SHARED").expect("GRAPHTIDE_SHARED names the data folder")
    )
}

#[test]
#[ignore = "needs the shared data"]
fn college_messages_through_a_week() {
    let mut text = String::new();
    let file = std::fs::File::open(shared("data/CollegeMsg/CollegeMsg.txt.gz")).unwrap();
    flate2::read::GzDecoder::new(file)
        .read_to_string(&mut text)
        .unwrap();
    let record = |line: &str| {
        let numbers: Vec<u32> = line
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect();
        (numbers[0], numbers[1], numbers[2].into())
    };
    let records: Vec<_> = text.lines().map(record).collect();
    assert_eq!(records.len(), 59_835);
    let epochs = crate::windows::assert_every_epoch(&records, 7 * 24 * 3600, 100);
    println!("{epochs} epochs match");
    assert!(epochs >= 599);
}

#[test]
#[ignore = "needs the shared data"]
fn each_debezium_event_gives_the_right_graph() {
    // Two inserts, an update of an end, a change of key, a delete and a truncate, with tombstones.
    const GRAPHS: [&str; 9] = [
        "10 20",
        "10 20 | 11 21",
        "10 20 | 11 22",
        "10 20",
        "10 20",
        "10 20 | 11 22",
        "11 22",
        "11 22",
        "",
    ];
    let events = std::fs::read_to_string(shared("cases/debezium-events.tsv")).unwrap();
    for table in ["g.public.dflt\t", "g.public.full_\t"] {
        let broker = MockCluster::new(1).unwrap();
        broker.create_topic("edges", 1, 1).unwrap();
        let topic = Topic::at(&broker.bootstrap_servers(), "edges");
        let views = view("rings", "algorithm = 'components'")
            + &view("heavy", "algorithm = 'components'\nmin_weight = 2.5");
        let site = Site::new(
            &format!(
                "[sources.edges]\n{}format = 'debezium'\nweight = 'w'\n{views}",
                topic.keys()
            ),
            "",
        );
        let events: Vec<_> = events
            .lines()
            .filter_map(|line| line.strip_prefix(table)?.split_once('\t'))
            .collect();
        assert_eq!(events.len(), GRAPHS.len());
        for ((key, value), graph) in events.into_iter().zip(GRAPHS) {
            let [key, value] = [key, value].map(|text| (text != "null").then_some(text));
            topic.send(0, key, value);
            topic.flush();
            site.once("");
            assert_eq!(spelt(&site.table("rings")), graph);
            assert_eq!(spelt(&site.table("heavy")), spelt_apart(graph));
            crate::restarts::checkpoint(&site);
        }
    }
}

/// The edge from 10 to 20 weighs 1.5, and the others 2.5.
fn spelt_apart(graph: &str) -> String {
    graph
        .replace("10 20 | 11 21", "10 | 11 21 | 20")
        .replace("10 20 | 11 22", "10 | 11 22 | 20")
        .replace("10 20", "10 | 20")
}
