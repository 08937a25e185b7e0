//! Events recorded from Debezium on PostgreSQL, in the folder that `GRAPHTIDE_SHARED` names.

use super::Topic;

#[test]
#[ignore = "needs the shared data"]
fn recorded_debezium_events() {
    let folder = std::env::var("GRAPHTIDE_SHARED").expect("GRAPHTIDE_SHARED names the data folder");
    let events = std::fs::read_to_string(format!("{folder}/cases/debezium-events.tsv")).unwrap();
    for table in ["g.public.dflt\t", "g.public.full_\t"] {
        let topic = Topic::mock();
        let own = events
            .lines()
            .filter_map(|line| line.strip_prefix(table)?.split_once('\t'));
        let absent_if_null = |text| if text == "null" { "" } else { text };
        topic.send(
            &own.map(|(key, value)| (absent_if_null(key), absent_if_null(value)))
                .collect::<Vec<_>>(),
        );
        assert_eq!(
            topic
                .open("format = 'debezium'\nweight = 'w'")
                .take(9)
                .unwrap(),
            "=1:10>20*1.5 =2:11>21*2.5 =2:11>22*2.5 -2:> -2:> =3:11>22*2.5 -1:> -1:> truncate>"
        );
    }
}
