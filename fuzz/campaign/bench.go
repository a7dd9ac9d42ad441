package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz"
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
	return &bench{subject: subject, options: options}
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
		a.Failure = &fuzz.Failure{Invariant: errorInvariant, Message: err.Error()}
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
	failure, err := b.failureOnceSaved(shrunk, whole.Failure.Cause())
	if err != nil {
		return answer{}, err
	}
	file, err := findingFile(shrunk, failure, findingName(failure.Invariant, run))
	if err != nil {
		return answer{}, err
	}
	return answer{Failure: &failure, File: file}, nil
}

// failureOnceSaved checks that nothing which matters is lost on the way through a file.
func (b *bench) failureOnceSaved(scenario *scenarios.Scenario, cause string) (fuzz.Failure, error) {
	file, err := scenario.Marshal()
	if err != nil {
		return fuzz.Failure{}, err
	}
	if scenario, err = scenarios.Parse("shrunk scenario", file); err != nil {
		return fuzz.Failure{}, err
	}
	result, err := scenarios.Run(scenario, b.watched(newTracker()))
	if err != nil {
		return fuzz.Failure{}, err
	}
	failures := fuzz.Failures(scenario, result)
	at := slices.IndexFunc(failures, func(failure fuzz.Failure) bool { return failure.Cause() == cause })
	if at < 0 {
		return fuzz.Failure{}, errors.New("the shrunk scenario no longer failed once it was read from its file")
	}
	return failures[at], nil
}

// findingName is the same in whichever shard a run falls. A user's check can be
// called anything, so only letters and digits of it reach the file system.
func findingName(invariant string, run int) string {
	const longest = 60
	words := strings.FieldsFunc(strings.ToLower(invariant), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := cmp.Or(strings.Join(words, "-"), "check")
	return fmt.Sprintf("%s-%d", name[:min(len(name), longest)], run)
}

func findingFile(scenario *scenarios.Scenario, failure fuzz.Failure, name string) ([]byte, error) {
	described := *scenario
	described.Name, described.Report = name, ""
	described.Description = strings.Join(strings.Fields(fmt.Sprintf("Fails %s: %s", strings.TrimSpace(failure.Invariant+" "+failure.Subject), failure.Message)), " ")
	return described.Marshal()
}
