package campaign

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/upsim/upsim/fuzz"
)

// ledger enters outcomes in a summary, and saves it. A scenario is always saved
// before the summary that names it.
type ledger struct {
	*Summary
	subject *subject
	folder  *folder
}

func (l *ledger) save() error {
	l.Parts[0].Runs = l.Runs
	l.NeverReached = neverReached(l.Coverage)
	l.History = sampled(l.History, Sample{l.Seconds, l.Runs})
	return l.folder.saveSummary(l.Summary)
}

func (l *ledger) enter(run int, a answer) error {
	l.Runs++
	a.Reached.countIn(l.Coverage)
	if a.Inconclusive {
		l.Inconclusive++
	}
	if a.Failure == nil {
		return nil
	}
	cause := a.Failure.Cause()
	if known := l.finding(cause); known != nil {
		known.Count++
		return nil
	}
	finding := Finding{Invariant: a.Failure.Invariant, Cause: cause, Count: 1, Seed: l.subject.Seed, Run: run, Folder: l.folder.path}
	if a.Failure.Invariant == errorInvariant || a.Failure.Invariant == crashInvariant && a.Failure.Subject == processSubject {
		finding.Note = "only a run that comes to an end can be shrunk"
	}
	text, err := l.unshrunk(run, *a.Failure)
	if err == nil {
		err = l.file(&finding, *a.Failure, text, nil)
	}
	if err != nil {
		return err
	}
	l.Findings = append(l.Findings, finding)
	l.FirstFinding = cmp.Or(l.FirstFinding, &Sample{l.Seconds, run})
	return l.save()
}

func (l *ledger) enterShrunk(run int, a answer) error {
	finding := &l.Findings[slices.IndexFunc(l.Findings, func(f Finding) bool { return f.Run == run })]
	if a.File == nil {
		finding.Note = "shrinking failed: " + a.Failure.Message
		return l.save()
	}
	earlier, err := l.unshrunk(run, fuzz.Failure{Invariant: finding.Invariant, Subject: finding.Subject, Message: finding.Message})
	if err == nil {
		err = l.file(finding, *a.Failure, a.File, earlier)
	}
	if err != nil {
		return err
	}
	finding.Shrunk = true
	return l.save()
}

// unshrunk draws a run's scenario again, since its worker may have died of it.
func (l *ledger) unshrunk(run int, failure fuzz.Failure) ([]byte, error) {
	scenario, err := l.subject.scenario(run)
	if err == nil {
		scenario, err = asSaved(scenario)
	}
	if err != nil {
		return nil, err
	}
	return findingFile(scenario, failure, run)
}

func (l *ledger) file(finding *Finding, failure fuzz.Failure, text, earlier []byte) (err error) {
	finding.Subject, finding.Message = failure.Subject, failure.Message
	finding.Scenario, finding.Lines = string(text), bytes.Count(text, []byte("\n"))
	finding.File, err = l.folder.saveFinding(findingName(finding.Invariant, finding.Run), text, earlier)
	return err
}
