//! Writes the part of a report that says what cfn-medic did about a failure, and why.

use super::{ReportedDecision, Voice, Writer};
use crate::assess::{Assessment, Decision, Fix, Hold, MAX_ATTEMPTS, Watch};
use crate::services::must_settle;
use crate::text::{counted, format_time, listed};

impl Writer<'_> {
    pub(super) fn verdict(&self, decision: Decision, assessment: &Assessment) -> ReportedDecision {
        let (did, will) = match self.voice {
            Voice::Did => ("has continued", "will"),
            Voice::Would => ("would continue", "would"),
        };
        let (attempt, doing) = match decision {
            Decision::Hold(hold) => return self.held(hold, assessment, will),
            Decision::Continue { attempt } => (attempt, format!("{did} the rollback")),
            Decision::Wait { attempt, until } => {
                (attempt, format!("{will} continue the rollback after {}", format_time(until)))
            }
            Decision::AwaitSettling { attempt, give_up } => {
                let settle = self.diagnosis.blockers.iter().find_map(must_settle);
                let sign = settle.map_or("the blocking resource has settled", |settle| settle.sign);
                (attempt, format!("{will} continue the rollback if {sign} by {}", format_time(give_up)))
            }
        };
        let explanation = format!(
            "cfn-medic {doing} (attempt {attempt} of {MAX_ATTEMPTS}). It reports again when that works or it gives up."
        );
        ReportedDecision {
            action: decision.action(),
            hold: None,
            attempt: Some(attempt),
            attempts_made: None,
            waiting_for: None,
            explanation,
        }
    }

    fn held(&self, hold: Hold, assessment: &Assessment, will: &str) -> ReportedDecision {
        // A count of zero is certain only if the whole history was read and it shows no continue.
        let was_never_continued = self.diagnosis.gaps.is_empty() && self.diagnosis.continues.is_empty();
        let attempts_made = match assessment.attempts.ours {
            0 if !was_never_continued => None,
            made => Some(made),
        };
        let opening = match (self.voice, attempts_made) {
            (Voice::Would, _) => "would change nothing".to_owned(),
            (Voice::Did, None) => "leaves this to you".to_owned(),
            (Voice::Did, Some(0)) => "changed nothing".to_owned(),
            (Voice::Did, Some(made)) => format!("has stopped after {}", counted(made, "attempt")),
        };
        let mut sentences = vec![format!(
            "cfn-medic {opening}: {}.",
            hold.explain(self.stack, self.diagnosis, assessment.pause.as_ref(), self.now)
        )];
        let watch = assessment.watch.as_ref().filter(|watch| !watch.fixes.is_empty());
        if let Some(watch) = watch {
            sentences.push(format!(
                "It {will} continue the rollback by itself once {}. It watches for that until {}, or until anyone else \
                 continues it.",
                waiting_for(watch),
                format_time(watch.until)
            ));
        }
        let action = Decision::Hold(hold).action();
        ReportedDecision {
            action,
            hold: Some(hold),
            attempt: None,
            attempts_made,
            waiting_for: watch.map(waiting_for),
            explanation: sentences.join(" "),
        }
    }
}

fn waiting_for(watch: &Watch) -> String {
    listed(watch.fixes.iter().map(|fix| match fix {
        Fix::Granted(action) => format!("the stack's role is allowed {action}"),
        Fix::Settled(logical_id) => format!("{logical_id} has settled"),
        Fix::TimePassed(time) => format!("it is past {}", format_time(*time)),
        Fix::Waited => "the usual wait is over".to_owned(),
    }))
}
