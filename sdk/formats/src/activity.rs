//! The fields of the records of what GPUs and the driver did, under AMD's names.
//!
//! In the event model such a record is a call whose arguments are its fields. Agents are given by
//! the driver's node number.

use rocprof_events::{Call, Domain, Event, Function, Parameter, Process, Value};

use crate::StatsDomain;

pub(crate) struct Activity {
    pub domain: StatsDomain,
    /// Its table in rocpd. Without one it is a region there.
    pub table: Option<&'static str>,
    pub fields: &'static [&'static str],
    /// The names of its operations by AMD's numbers, if those are known.
    pub operations: &'static [&'static str],
}

pub(crate) const HIP_EVENT: Activity = Activity {
    domain: StatsDomain::HipEvent,
    table: Some("hip_event"),
    fields: &[
        "agent_id",
        "queue_id",
        "stream_id",
        "hip_event_handle",
        "source_queue_id",
    ],
    operations: &["HIP_EVENT_NONE", "HIP_EVENT_RECORD", "HIP_EVENT_WAIT"],
};

pub(crate) const HIP_GRAPH: Activity = Activity {
    domain: StatsDomain::HipGraph,
    table: Some("graph_launch"),
    fields: &[
        "agent_id",
        "queue_id",
        "graph_exec_id",
        "kernel_dispatch_count",
    ],
    operations: &["HIP_GRAPH_NONE", "HIP_GRAPH_LAUNCH"],
};

const KFD: Activity = Activity {
    domain: StatsDomain::Kfd,
    table: None,
    fields: &[
        "agent_id",
        "src_agent",
        "dst_agent",
        "start_address",
        "end_address",
        "error_code",
        "count",
    ],
    operations: &[],
};

/// The arguments by which a dispatch or a copy says which node of which graph it is.
pub(crate) const GRAPH_NODE: [&str; 2] = ["graph_exec_id", "graph_node_id"];

impl Activity {
    pub fn of(domain: StatsDomain) -> Option<&'static Self> {
        [&HIP_EVENT, &HIP_GRAPH, &KFD]
            .into_iter()
            .find(|activity| activity.domain == domain)
    }

    pub fn of_call(process: &Process, call: &Call<'_>) -> Option<&'static Self> {
        let domain = Some(process[call.function].domain).filter(|domain| domain.is_activity());
        Self::of(Domain::into(domain?))
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        Self::parameters_of(self.fields)
    }

    pub fn parameters_of(fields: &[&str]) -> Vec<Parameter> {
        let parameter = |&name: &&str| Parameter {
            name: name.to_owned(),
            type_name: "uint64_t".to_owned(),
        };
        fields.iter().map(parameter).collect()
    }

    /// The columns of its CSV file, such as `Agent_Id`.
    pub fn headings(&self) -> String {
        let words = self.fields.join(" ");
        let words = words.split_inclusive(['_', ' ']);
        words
            .map(|word| word[..1].to_uppercase() + &word[1..])
            .collect()
    }

    /// Each field, with its value if this record has one.
    pub fn values(
        &self,
        function: &Function,
        call: &Call<'_>,
    ) -> impl Iterator<Item = (&'static str, Option<u64>)> {
        self.fields.iter().map(|&field| {
            let at = function
                .parameters
                .iter()
                .position(|parameter| parameter.name == field);
            let number = match at.and_then(|at| call.arguments.get(at)) {
                Some(&(Value::Unsigned(number) | Value::Address(number))) => Some(number),
                Some(&Value::Signed(number)) => Some(number as u64),
                _ => None,
            };
            (field, number)
        })
    }
}

/// The graph and the node that a dispatch or a copy is of.
pub(crate) fn graph_node(process: &Process, event: &Event<'_>) -> Option<[u64; 2]> {
    let set = match event {
        Event::Dispatch(dispatch) => dispatch.arguments,
        Event::Copy(copy) => copy.arguments,
        _ => None,
    };
    let set = &process[set?];
    let [graph, node] = GRAPH_NODE.map(|name| set.get(name)?.as_u64());
    Some([graph?, node?])
}

/// The same as the JSON text of its arguments.
pub(crate) fn graph_node_json([graph, node]: [u64; 2]) -> String {
    format!(
        r#"{{"{}":{graph},"{}":{node}}}"#,
        GRAPH_NODE[0], GRAPH_NODE[1]
    )
}
