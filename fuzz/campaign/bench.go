package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/sim"
)

type jobKind int

const (
	// trialJob runs the user's input as it is, to tell bad input from a finding.
	trialJob jobKind = iota
	runJob
	shrinkJob
)

type job struct {
	Kind jobKind
	Run  int
}

// answer is what came of a job.
type answer struct {
	// Fatal ends the campaign: the input is bad, or the generator broken.
	Fatal        string        `json:",omitempty"`
	Reached      reach         `json:",omitempty"`
	Inconclusive bool          `json:",omitempty"`
	Failure      *fuzz.Failure `json:",omitempty"`
	// File is a shrunk scenario, which fails as Failure says.
	File []byte `json:",omitempty"`
}

// Failures that no result tells of, since the run gave none.
const (
	errorInvariant = "error"
	crashInvariant = "no-crash"
	processSubject = "Process"
)

func crashed(message string) *fuzz.Failure {
	return &fuzz.Failure{Invariant: crashInvariant, Subject: processSubject, Message: message}
}

// bench does jobs, in whichever process it is in.
type bench struct {
	subject *subject
	options scenarios.Options
	// starting is called as each simulation starts, unless it is nil.
	starting func()
}

func newBench(subject *subject, options scenarios.Options) *bench {
	// A scenario carries these, so that its file does.
	options.Variant, options.Seed, options.Defects, options.Allow = "", 0, nil, nil
	// Warnings are no findings.
	options.Strict = false
	options.Cache = cmp.Or(options.Cache, &scenarios.Cache{})
	return &bench{subject: subject, options: subject.withGuests(options)}
}

func (b *bench) do(j job) (a answer) {
	defer func() {
		if value := recover(); value != nil {
			a = answer{Failure: crashed(fmt.Sprint("the run panicked: ", value))}
		}
	}()
	if j.Kind == trialJob {
		if err := b.try(); err != nil {
			a.Fatal = err.Error()
		}
		return a
	}
	scenario, err := b.subject.scenario(j.Run)
	switch {
	case err != nil:
		return answer{Fatal: err.Error()}
	case j.Kind == runJob:
		a, err = b.run(scenario)
	default:
		a, err = b.shrink(scenario, j.Run)
	}
	if err != nil {
		a.Failure = &fuzz.Failure{Invariant: errorInvariant, Message: redact.Message(err.Error())}
	}
	return a
}

func (b *bench) try() error {
	// Where all is generated, only the names in the options can be wrong.
	base := cmp.Or(b.subject.base, &scenarios.Scenario{Steps: []scenarios.Step{{UpdateNodes: true}}})
	options := b.watched(newTracker())
	options.Defects, options.Allow = b.subject.Defects, b.subject.Allow
	for _, options.Variant = range base.VariantNames() {
		if _, err := scenarios.Run(base, options); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) run(scenario *scenarios.Scenario) (answer, error) {
	tracker := newTracker()
	result, err := scenarios.Run(scenario, b.watched(tracker))
	if err != nil {
		return answer{}, err
	}
	a := answer{Reached: tracker.reached, Inconclusive: result.Verdict == scenarios.Inconclusive}
	if failures := fuzz.Failures(scenario, result); len(failures) > 0 {
		a.Failure = &failures[0]
	}
	return a, nil
}

// watched adds the tracker to the caller's own hooks.
func (b *bench) watched(tracker *tracker) scenarios.Options {
	options := b.options
	options.OnEvent = func(event sim.Event) {
		if event.ID == 1 && b.starting != nil {
			b.starting()
		}
		tracker.onEvent(event)
		if b.options.OnEvent != nil {
			b.options.OnEvent(event)
		}
	}
	options.OnRequest = func(exchange kube.Exchange) {
		tracker.onRequest(exchange)
		if b.options.OnRequest != nil {
			b.options.OnRequest(exchange)
		}
	}
	return options
}

func (b *bench) shrink(scenario *scenarios.Scenario, run int) (answer, error) {
	whole, err := b.run(scenario)
	if err != nil || whole.Failure == nil {
		return answer{}, cmp.Or(err, errors.New("it passed when it was run again"))
	}
	shrunk, err := fuzz.Shrink(scenario, b.watched(newTracker()))
	if err != nil {
		return answer{}, err
	}
	if shrunk, err = asSaved(shrunk); err != nil {
		return answer{}, err
	}
	result, err := scenarios.Run(shrunk, b.watched(newTracker()))
	if err != nil {
		return answer{}, err
	}
	failures := fuzz.Failures(shrunk, result)
	at := slices.IndexFunc(failures, func(failure fuzz.Failure) bool { return failure.Cause() == whole.Failure.Cause() })
	if at < 0 {
		return answer{}, errors.New("it no longer fails once it is saved, as happens if it depends on a Secret's data")
	}
	file, err := findingFile(shrunk, failures[at], run)
	if err != nil {
		return answer{}, err
	}
	return answer{Failure: &failures[at], File: file}, nil
}
