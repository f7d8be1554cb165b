package verdict

import (
	"corewalk/internal/analysis/findings"
	"corewalk/internal/model"
)

// dumpClauses sums up a heap dump that was written for a lack of memory: where that showed, and then why.
func dumpClauses(crash *model.Crash, found []findings.Finding) []string {
	clauses := []string{crashSummary(crash)}
	if crash.Thread.ID != 0 { // a cut file may lack its object
		clauses[0] += ", on " + crash.Thread.Ref().Label()
	}
	if len(found) > 0 && len(found[0].Culprits) > 0 && found[0].Culprits[0] == crash.Thread && found[0].Kind != model.FindingLockAbandoned {
		clauses = append(clauses, found[0].Summary)
	}
	return clauses
}

// qualifyForDump adds what fills the heap to a verdict on a dump that shows no lack of memory. Such a dump can't vouch for a process.
func (v *Verdict) qualifyForDump(evidence *findings.Evidence) {
	if evidence.Crash != nil {
		return
	}
	if clause := evidence.HeapClause(); clause != "" && (len(v.Findings) == 0 || v.Findings[0].Kind != model.FindingHeapFull) {
		if v.Kind == model.VerdictDeadlock || len(v.Findings) > 0 {
			v.Notes = append(v.Notes, "Besides, "+clause)
		} else {
			v.Summary, v.Notes = v.Summary+"; "+clause, evidence.SuspectLines()
		}
		v.Notes = append(v.Notes, evidence.WeakLines()...)
	}
	if v.Health != model.HealthAlarm {
		v.Health = model.HealthWarning
		v.Notes = append(v.Notes, "A heap dump does not show who holds a monitor, or what uses the CPU, so it can't rule out a hang")
	}
}
